package game

import "evenping/rcon"

var goldSrcGames = []Game{
	{
		Name: "goldsrc",
		Aliases: []string{
			"hlds", "rehlds", "halflife", "hl", "cs16", "cs1.6", "cstrike", "czero", "dod", "tfc", "xash3d", "xash",
			"hl1", "hldm", "cscz", "svencoop", "sven",
		},
		Engines: "HLDS, ReHLDS, Xash3D",
		Programs: []Program{
			goldSrcProgram("valve").named("hlds_linux", "hlds_i?86", "hlds_amd*", "hlds.exe", "xash", "xashds*"),
			goldSrcProgram("valve").named("xash3d*").with(dedicatedOption),
			goldSrcProgram("svencoop").named("svends_i686", "svends_amd*", "svends.exe"),
		},
		Port:    27015,
		MaxPing: 225 * ms,
		// A client uses up a number in each frame, also when it sends nothing.
		Packets: Packets{Format: "goldsrc", Confirmed: true, SequenceHasGaps: true},
		// The engine takes 180 packets a minute from an address.
		Rcon: rcon.Engine{Dialect: "goldsrc", MinGap: 450 * ms, MeanGap: 450 * ms, Bans: true},
		// The ping depends on when a client happens to send. On Xash3D it strays this far either way.
		Ping: Ping{Samples: 16, History: 64, UsualGap: 50 * ms, Step: 15 * ms},
		Warnings: []string{
			"the server prints and logs the rcon password at every poll: keep its logs private; " +
				"on ReHLDS, set sv_rcon_condebug 0",
			"on HLDS, five bad logins ban an address for good, whichever tool made them: " +
				"set sv_rcon_banpenalty to some minutes",
		},
	},
}

func goldSrcProgram(folder string) Program {
	return Program{
		PortSettings:     []string{"ip_hostport", "hostport", "-port", "port"},
		PasswordSettings: rconPasswordSettings,
		Console: Console{
			Startups: []Startup{{}},
			Folders:  []string{folder},
			Before:   []string{"autoexec.cfg"}, ServerConfig: "servercfgfile",
			Separators: valveSeparators,
		},
	}
}

const valveSeparators = "{}()':,"
