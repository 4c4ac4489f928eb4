package game

import "evenping/rcon"

var etGames = []Game{
	{
		Name:     "et",
		Aliases:  []string{"etlegacy", "etl", "enemyterritory", "wolfet", "etpro", "rtcw", "iortcw"},
		Engines:  "Enemy Territory 2.60, ET: Legacy, Return to Castle Wolfenstein",
		Programs: []string{"etded*", "etlded*", "iowolfded*"},
		Console: Console{
			Password: "rconpassword",
			Homes:    []string{".etlegacy", ".etwolf", ".wolf"},
			Folders:  []string{"legacy", "etmain", "main"},
			Configs:  []string{"autoexec.cfg"},
		},
		Port:    27960,
		Packets: Packets{Format: "quake3", Confirmed: true},
		Rcon:    rcon.Engine{Dialect: "quake3", Teams: "et", MinGap: quake3MinGap, MeanGap: quake3MeanGap},
		Ping:    quake3Ping,
	},
}
