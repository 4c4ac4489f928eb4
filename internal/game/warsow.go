package game

var warsowGames = []Game{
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
}
