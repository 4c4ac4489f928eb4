package game

import "evenping/rcon"

var codGames = []Game{
	{
		Name: "cod",
		Aliases: []string{
			"callofduty", "cod2", "cod4", "cod5", "codwaw", "waw", "mw2", "iw4x", "mw3",
			"bo2", "blackops2", "plutonium",
		},
		Engines:  "Call of Duty 2 and 4, IW4x, Plutonium",
		Programs: []string{"cod2_lnxded*", "cod4_lnxded*"},
		Console: Console{
			Password: "rcon_password",
			Homes:    []string{".callofduty2", ".callofduty4"},
			Folders:  []string{"main"},
		},
		Port:    28960,
		Packets: Packets{Format: "cod"},
		Rcon:    rcon.Engine{Dialect: "cod", MinGap: quake3MinGap, MeanGap: quake3MeanGap, Tell: quake3Tell},
		Ping:    quake3Ping,
	},
	{
		Name:      "cod4x",
		VariantOf: "cod",
		Engines:   "CoD4x",
		Programs:  []string{"cod4x18_dedrun"},
		Console:   Console{Password: "rcon_password", Homes: []string{".callofduty4"}, Folders: []string{"main"}},
		Port:      28960,
		Packets:   Packets{Format: "cod"},
		Rcon:      rcon.Engine{Dialect: "cod", MinGap: quake3MinGap, MeanGap: quake3MeanGap, Tell: quake3Tell},
		// It times in milliseconds, as Quake3e does.
		Ping: Ping{Samples: 32, History: 32, UsualGap: 50 * ms},
	},
	{
		Name:      "blackops",
		Aliases:   []string{"cod7", "bo1", "blackops1"},
		VariantOf: "cod",
		Engines:   "Call of Duty: Black Ops",
		Port:      28960,
		Packets:   Packets{Format: "cod"},
		Rcon:      rcon.Engine{Dialect: "blackops", MinGap: quake3MinGap, MeanGap: quake3MeanGap, Tell: quake3Tell},
		Ping:      quake3Ping,
	},

	// These clients are open, but their games' packets and pings are not. The figures of the pings are cautious guesses.
	{
		Name:      "boiii",
		Aliases:   []string{"bo3", "blackops3"},
		VariantOf: "cod",
		Engines:   "BOIII (Black Ops 3)",
		Port:      27017,
		// The client answers an address once in 500 ms.
		Rcon: rcon.Engine{Dialect: "boiii", MinGap: 700 * ms, MeanGap: 700 * ms, Tell: quake3Tell},
		Ping: quake3Ping,
	},
	{
		Name:      "h1mod",
		Aliases:   []string{"iw7", "s1x"},
		VariantOf: "cod",
		Engines:   "H1-Mod, IW7-Mod, S1x",
		Port:      27016,
		// These clients have no rate limit.
		Rcon: rcon.Engine{Dialect: "h1mod", MinGap: 250 * ms, MeanGap: 500 * ms, Tell: quake3Tell},
		Ping: quake3Ping,
	},
	{
		Name:      "teknomw3",
		VariantOf: "cod",
		Engines:   "TeknoMW3",
		Port:      8766,
		Rcon:      rcon.Engine{Dialect: "cod", MinGap: quake3MinGap, MeanGap: quake3MeanGap, Tell: quake3Tell},
		Ping:      quake3Ping,
		Warnings:  []string{"players may use another port than rcon does: set game_port to the server's net_port"},
	},
}
