package game

import (
	"slices"
	"time"
)

const ms = time.Millisecond

// games has every descriptor. Each engine's are in a file of its own.
var games = slices.Concat(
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
)
