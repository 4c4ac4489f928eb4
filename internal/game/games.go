package game

import (
	"cmp"
	"slices"
	"time"
)

const ms = time.Millisecond

// games has every descriptor. Each engine's are in a file of its own.
var games = withDefaults(slices.Concat(
	quake2Games,
	warsowGames,
	quake3Games,
	etGames,
	goldSrcGames,
	sourceGames,
	codGames,
	darkPlacesGames,
	quakeWorldGames,
	battlEyeGames,
	rustGames,
	udpGames,
	tcpGames,
))

// withDefaults fills in what most games share, so that a descriptor says only what is special.
func withDefaults(all []Game) []Game {
	for i := range all {
		g := &all[i]
		g.Protocol = cmp.Or(g.Protocol, UDP)
		g.MaxPing = cmp.Or(g.MaxPing, 150*ms)
		g.Roster = FromTraffic
		if g.Rcon.Dialect != "" {
			g.Roster = FromRcon
		}
	}
	return all
}
