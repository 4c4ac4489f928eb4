package game

var codGames = []Game{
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
}
