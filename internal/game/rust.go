package game

import "evenping/rcon"

// How Rust measures its pings is not published, so the figures are guesses.
var rustGames = []Game{
	{
		Name:    "rust",
		Engines: "Rust",
		Port:    28015,
		Rcon:    rcon.Engine{Dialect: "webrcon", Port: 28016, MinGap: 250 * ms, MeanGap: 500 * ms, Bans: true},
		Ping:    Ping{Samples: 500, History: 256, UsualGap: 50 * ms, Step: 16 * ms},
	},
}
