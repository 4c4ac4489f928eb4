package game

import "evenping/rcon"

// What the engine's descendants have kept.
const (
	// id's engine answers one request in 500 ms, and ioquake3 one a second.
	quake3MinGap  = 750 * ms
	quake3MeanGap = 1350 * ms
)

var quake3Tell = []string{`tell %d "%s"`}

var quake3Ping = Ping{Samples: 32, History: 32, UsualGap: 50 * ms, WholeFrames: true}

var quake3Console = Console{
	Password: "rconpassword",
	Homes:    []string{".q3a", ".openarena", ".local/share/openjk"},
	Folders:  []string{"baseq3", "baseoa", "q3ut4", "base"},
	Configs:  []string{"autoexec.cfg"},
}

var quake3Games = []Game{
	{
		Name: "quake3",
		Aliases: []string{
			"q3", "q3a", "ioquake3", "ioq3", "openarena", "oa", "cpma", "urbanterror", "urt", "openjk", "jka",
		},
		Engines:  "id, ioquake3, OpenArena, Urban Terror, OpenJK",
		Programs: []string{"ioq3ded*", "q3ded*", "oa_ded*", "openjkded*", "quake3-urt-ded*"},
		Console:  quake3Console,
		Port:     27960,
		Packets:  Packets{Format: "quake3", Confirmed: true},
		Rcon: rcon.Engine{
			Dialect: "quake3", Teams: "openarena", MinGap: quake3MinGap, MeanGap: quake3MeanGap,
			// The second is OpenJK's name for it. id's own engine has neither.
			Tell: []string{`tell %d "%s"`, `svtell %d "%s"`},
		},
		Ping: quake3Ping,
	},
	{
		Name:      "quake3e",
		VariantOf: "quake3",
		Engines:   "Quake3e",
		Programs:  []string{"quake3e.ded*"},
		Console:   quake3Console,
		Port:      27960,
		Packets:   Packets{Format: "quake3", Confirmed: true},
		Rcon: rcon.Engine{
			Dialect: "quake3", Teams: "openarena", MinGap: quake3MinGap, MeanGap: quake3MeanGap,
			Tell: quake3Tell,
		},
		// It times in milliseconds, but a client's wait still adds up to the time between snapshots.
		Ping: Ping{Samples: 32, History: 32, UsualGap: 50 * ms},
	},
	{
		Name:      "unvanquished",
		VariantOf: "quake3",
		Engines:   "Unvanquished",
		Port:      27960,
		Packets:   Packets{Format: "quake3"},
		// The engine drops a request within 180 ms of the last, and does not refuse a wrong password within 600 ms.
		Rcon: rcon.Engine{
			Dialect: "unvanquished", Teams: "unvanquished", MinGap: 650 * ms, MeanGap: 800 * ms,
			Tell: []string{`pr %d "%s"`},
		},
		Ping: Ping{Samples: 32, History: 32, UsualGap: 25 * ms, WholeFrames: true},
	},
	{
		Name:      "openmohaa",
		Aliases:   []string{"mohaa"},
		VariantOf: "quake3",
		Engines:   "OpenMoHAA (Medal of Honor: Allied Assault)",
		Programs:  []string{"omohaaded*"},
		Console: Console{
			Password: "rconpassword",
			Homes:    []string{".openmohaa"},
			Folders:  []string{"main"},
			Configs:  []string{"autoexec.cfg"},
		},
		Port:    12203,
		Packets: Packets{Format: "quake3"},
		Rcon:    rcon.Engine{Dialect: "mohaa", MinGap: quake3MinGap, MeanGap: quake3MeanGap, Tell: quake3Tell},
		Ping:    quake3Ping,
	},
	{
		Name:      "worldofpadman",
		Aliases:   []string{"wop"},
		VariantOf: "quake3",
		Engines:   "World of Padman",
		Port:      27960,
		Packets:   Packets{Format: "quake3"},
		Rcon:      rcon.Engine{Dialect: "quake3", MinGap: quake3MinGap, MeanGap: quake3MeanGap, Tell: quake3Tell},
		Ping:      quake3Ping,
	},
	{
		Name:      "jk2mv",
		Aliases:   []string{"jk2"},
		VariantOf: "quake3",
		Engines:   "JK2MV (Jedi Outcast)",
		Programs:  []string{"jk2mvded*"},
		Console: Console{
			Password: "rconpassword",
			Homes:    []string{".local/share/jk2mv"},
			Folders:  []string{"base"},
			Configs:  []string{"autoexec.cfg"},
		},
		Port:    28070,
		Packets: Packets{Format: "quake3"},
		Rcon: rcon.Engine{
			Dialect: "quake3", MinGap: quake3MinGap, MeanGap: quake3MeanGap,
			Hazards: []rcon.Hazard{pingFixOff},
		},
		Ping: Ping{Samples: 32, History: 32, UsualGap: 50 * ms, Step: 2 * ms},
	},
}

var pingFixOff = rcon.Hazard{Variable: "sv_pingFix", Check: func(value string) string {
	if value != "0" {
		return ""
	}
	return "sv_pingFix is 0, so pings are rounded to whole frames: set it to 1"
}}
