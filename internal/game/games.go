package game

import "time"

const ms = time.Millisecond

// What several games have in common.
const (
	// id's Quake 3 engine answers one request in 500 ms, and ioquake3 one a second. Their successors kept these.
	quake3MinGap  = 750 * ms
	quake3MeanGap = 1350 * ms

	wholeFrames = "the engine can round pings to whole frames, 50 ms at sv_fps 20, and leave players that far apart: " +
		`try ping_source = "wire"`
)

var (
	quake3Ping = Ping{Samples: 32, History: 32, UsualGap: 50 * ms}
	// Source is closed, and its smoothing unknown. Five seconds and a tick are cautious guesses.
	sourcePing = Ping{Samples: 320, History: 64, UsualGap: time.Second / 64}
)

var games = []Game{
	{
		Name:     "quake2",
		Aliases:  []string{"q2", "yamagi", "yquake2", "q2pro", "r1q2"},
		Engines:  "id, Yamagi up to 8.41, Q2PRO, R1Q2",
		Protocol: UDP,
		Port:     27910,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "netchan"},
		Roster:   FromRcon,
		// The engines limit only bad passwords.
		Rcon: Rcon{Dialect: "quake2", MinGap: 250 * ms, MeanGap: 500 * ms},
		// R1Q2 averages 64 samples, the others 16. Waiting too long only costs time.
		Ping: Ping{Samples: 64, History: 16, UsualGap: 100 * ms, Step: 2 * ms},
		Warnings: []string{
			"id's engine and Yamagi print the rcon password at every poll: " +
				"keep the console and its log private, or run Q2PRO",
		},
		Hazards: []Hazard{yamagiHang, pingsTurnedOff},
	},
	{
		Name:      "warsow",
		Aliases:   []string{"warfork"},
		VariantOf: "quake2",
		Engines:   "Warsow, Warfork",
		Protocol:  UDP,
		Port:      44400,
		MaxPing:   150 * ms,
		Roster:    FromRcon,
		Rcon:      Rcon{Dialect: "quake2", MinGap: 250 * ms, MeanGap: 500 * ms},
		Ping:      quake3Ping, // a guess
	},
	{
		Name: "quake3",
		Aliases: []string{
			"q3", "q3a", "ioquake3", "ioq3", "openarena", "oa", "quake3e", "cpma", "urbanterror", "urt", "openjk", "jka",
			"worldofpadman", "wop",
		},
		Engines:  "id, ioquake3, OpenArena, Quake3e, Urban Terror, OpenJK, World of Padman",
		Protocol: UDP,
		Port:     27960,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "quake3", Confirmed: true},
		Roster:   FromRcon,
		Rcon:     Rcon{Dialect: "quake3", Teams: "openarena", MinGap: quake3MinGap, MeanGap: quake3MeanGap},
		Ping:     quake3Ping,
		Announce: `tell %d "%s"`,
		// OpenJK's name for it. id's own engine has neither.
		OtherAnnounce: []string{`svtell %d "%s"`},
	},
	{
		Name:      "unvanquished",
		VariantOf: "quake3",
		Engines:   "Unvanquished",
		Protocol:  UDP,
		Port:      27960,
		MaxPing:   150 * ms,
		Roster:    FromRcon,
		Rcon:      Rcon{Dialect: "quake3", MinGap: quake3MinGap, MeanGap: quake3MeanGap},
		Ping:      quake3Ping,
	},
	{
		Name:     "et",
		Aliases:  []string{"etlegacy", "etl", "enemyterritory", "wolfet", "etpro", "rtcw", "iortcw"},
		Engines:  "Enemy Territory 2.60, ET: Legacy, Return to Castle Wolfenstein",
		Protocol: UDP,
		Port:     27960,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "quake3"},
		Roster:   FromRcon,
		Rcon:     Rcon{Dialect: "quake3", Teams: "et", MinGap: quake3MinGap, MeanGap: quake3MeanGap},
		Ping:     quake3Ping,
		Warnings: []string{wholeFrames},
	},
	{
		Name: "goldsrc",
		Aliases: []string{
			"hlds", "rehlds", "halflife", "hl", "cs16", "cs1.6", "cstrike", "czero", "dod", "tfc", "xash3d", "xash",
			"hl1", "hldm", "cscz", "svencoop", "sven",
		},
		Engines:  "HLDS, ReHLDS, Xash3D",
		Protocol: UDP,
		Port:     27015,
		MaxPing:  225 * ms,
		Packets:  Packets{Format: "netchan"},
		Roster:   FromRcon,
		// The engine takes 180 packets a minute from an address.
		Rcon: Rcon{Dialect: "goldsrc", MinGap: 450 * ms, MeanGap: 450 * ms, Bans: true},
		Ping: Ping{Samples: 16, History: 64, UsualGap: 50 * ms, Step: 10 * ms},
		Warnings: []string{
			"the server prints and logs the rcon password at every poll: keep its logs private; " +
				"on ReHLDS, set sv_rcon_condebug 0",
			"five bad logins ban an address for good, whichever tool made them: set sv_rcon_banpenalty to some minutes",
		},
	},
	{
		Name: "source",
		Aliases: []string{
			"srcds", "tf2", "css", "gmod", "garrysmod", "csgo", "l4d", "l4d2", "dods", "hl2dm", "hl2", "insurgency", "nmrih",
		},
		Engines:  "Source 1",
		Protocol: UDP,
		Port:     27015,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "netchan"},
		Roster:   FromRcon,
		// The engine limits only bad logins.
		Rcon: Rcon{Dialect: "source", MinGap: 250 * ms, MeanGap: 500 * ms, Bans: true},
		Ping: sourcePing,
		Warnings: []string{
			"five bad logins ban an address for good, whichever tool made them: " +
				"set sv_rcon_whitelist_address to the agent's (CS:GO may lack it)",
			"the server logs every poll: set sv_rcon_log 0 (CS:GO may lack it)",
		},
	},
	{
		Name:     "cs2",
		Aliases:  []string{"counterstrike2"},
		Engines:  "Counter-Strike 2",
		Protocol: UDP,
		Port:     27015,
		MaxPing:  150 * ms,
		Roster:   FromRcon,
		Rcon:     Rcon{Dialect: "cs2", MinGap: 250 * ms, MeanGap: 500 * ms, Bans: true},
		Ping:     sourcePing,
		// Source's variables for bans and for the log are missing here, or only for Valve's developers.
		Warnings: []string{
			"five bad logins ban an address, whichever tool made them, and CS2 has no setting for that: " +
				"check the password in all your tools",
			"rcon is off unless the server starts with -usercon, and may not listen on 127.0.0.1 unless it has -ip 0.0.0.0",
		},
	},
	{
		Name: "cod",
		Aliases: []string{
			"callofduty", "cod2", "cod4", "cod4x", "cod5", "codwaw", "waw", "mw2", "iw4x", "mw3", "teknomw3",
			"bo2", "blackops2", "bo3", "blackops3", "boiii", "plutonium", "h1mod", "iw7", "s1x",
		},
		Engines:  "Call of Duty 2 and 4, CoD4x, later clients",
		Protocol: UDP,
		Port:     28960,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "cod"},
		Roster:   FromRcon,
		Rcon:     Rcon{Dialect: "cod", MinGap: quake3MinGap, MeanGap: quake3MeanGap},
		Ping:     quake3Ping,
		Announce: `tell %d "%s"`,
		Warnings: []string{wholeFrames},
	},
	{
		Name:      "blackops",
		Aliases:   []string{"cod7", "bo1", "blackops1"},
		VariantOf: "cod",
		Engines:   "Call of Duty: Black Ops",
		Protocol:  UDP,
		Port:      28960,
		MaxPing:   150 * ms,
		Packets:   Packets{Format: "cod"},
		Roster:    FromRcon,
		Rcon:      Rcon{Dialect: "blackops", MinGap: quake3MinGap, MeanGap: quake3MeanGap},
		Ping:      quake3Ping,
		Announce:  `tell %d "%s"`,
		Warnings:  []string{wholeFrames},
	},
	{
		Name:     "darkplaces",
		Aliases:  []string{"xonotic", "nexuiz"},
		Engines:  "DarkPlaces",
		Protocol: UDP,
		Port:     26000,
		MaxPing:  150 * ms,
		Roster:   FromRcon,
		// The engine gives an address one challenge in 500 ms.
		Rcon: Rcon{Dialect: "darkplaces", MinGap: 500 * ms, MeanGap: 700 * ms},
		// The ping is the last sample alone. The window allows for its way to the server.
		Ping:     Ping{Samples: 10, History: 128, UsualGap: 33 * ms},
		Announce: `tell # %d "%s"`,
		Warnings: []string{
			"the ping rests on a time that the client supplies, so a changed client can report any: keep max_ping tight",
		},
	},
	{
		Name:     "quakeworld",
		Aliases:  []string{"qw", "mvdsv", "ktx"},
		Engines:  "mvdsv",
		Protocol: UDP,
		Port:     27500,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "netchan"},
		Roster:   FromRcon,
		// mvdsv allows ten checks a second, and a request takes two.
		Rcon: Rcon{Dialect: "quakeworld", MinGap: 250 * ms, MeanGap: 300 * ms},
		Ping: Ping{Samples: 64, History: 64, UsualGap: 13 * ms, Step: 2 * ms},
		Hazards: []Hazard{
			mustBeZero("sv_minping", "makes the server delay players too, and the two would fight"),
			mustBeZero("sv_enable_cmd_minping", "lets players turn on the server's own delay"),
			mustBeZero("sv_use_dns", "makes status look up names during the game, and hides addresses"),
		},
	},
	{
		Name:     "tcp",
		Aliases:  []string{"minecraft", "terraria", "mmorpg"},
		Engines:  "any game over TCP, without rcon",
		Protocol: TCP,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "tcp", Confirmed: true, LateAcks: true},
		Roster:   FromTraffic,
	},
}
