package game

import "evenping/rcon"

var darkPlacesGames = []Game{
	{
		Name:     "darkplaces",
		Aliases:  []string{"xonotic", "nexuiz"},
		Engines:  "DarkPlaces",
		Programs: []string{"darkplaces-server", "darkplaces-dedicated", "xonotic*-dedicated"},
		Console: Console{
			Password: "rcon_password",
			Homes:    []string{".xonotic", ".nexuiz"},
			Folders:  []string{"data"},
			Configs:  []string{"server.cfg"},
		},
		Port:    26000,
		Packets: Packets{Format: "darkplaces", Confirmed: true, SequenceHasGaps: true},
		// The engine gives an address one challenge in 500 ms.
		Rcon: rcon.Engine{
			Dialect: "darkplaces", MinGap: 500 * ms, MeanGap: 700 * ms,
			Tell: []string{`tell # %d "%s"`},
		},
		// The ping is the last sample alone. The window allows for its way to the server.
		Ping: Ping{Samples: 10, History: 128, UsualGap: 33 * ms, FromClient: true},
		Warnings: []string{
			"an encrypted connection cannot be timed, and its client can report any ping: on Xonotic, set crypto_aeslevel 0",
		},
	},
}
