package standin

import (
	"slices"
	"time"
)

// Engine is how one kind of server behaves.
type Engine struct {
	Name string
	// Dialect names the rcon dialect that it speaks. It can stand in for every game with that dialect.
	Dialect string
	// Game is one of those games, as evenping's configuration names it.
	Game string
	// Status prints the reply to status.
	Status func([]Player) string
	// NoPorts says that it prints addresses without their ports.
	NoPorts bool
	// A name can have MaxName bytes, but none of Forbidden.
	MaxName   int
	Forbidden string

	// protocol answers a datagram. It is nil for rcon over TCP.
	protocol func(s *Server, request, client string) (datagrams []string)
	// noMarker says that its datagrams do not start with the four bytes that Quake's do.
	noMarker bool
	// A packet holds packetSize bytes of text, and ends anywhere unless wholeLines.
	packetSize int
	wholeLines bool
	// packetPerLine says that each line has a packet of its own instead.
	packetPerLine bool
	// rowHead is how many bytes of a row are printed before the rest, and so can end a packet of whole lines.
	rowHead  int
	limit    rateLimit
	bans     bool
	refusals refusals
	// refusalHeader, if set, opens a refusal in place of "print".
	refusalHeader string
	variables     map[string]string
	// variableFormat, if set, prints a variable's name and value in another way than Quake 2 does.
	variableFormat string
	// tell is the command that writes to one player, if there is one.
	tell string
	// broadcastsUnknown says that a command that the engine lacks is shown to all players.
	broadcastsUnknown bool
	hangs             func(version string, players []Player) bool
}

// refusals are the answers to a wrong password, and to any password where the server has none.
type refusals struct{ wrong, unset string }

// TCP reports whether the engine needs ServeTCP rather than ServeUDP.
func (e Engine) TCP() bool { return e.protocol == nil }

// WithoutRateLimit returns the same engine, but one that answers every request.
func (e Engine) WithoutRateLimit() Engine {
	e.limit = rateLimit{}
	return e
}

func (e Engine) statusCommand() string {
	switch e.Dialect {
	case "darkplaces":
		return "status 1"
	case "battleye":
		return "players"
	case "webrcon":
		return "playerlist"
	}
	return "status"
}

// Named returns one of Engines, and panics for any other name.
func Named(name string) Engine {
	return Engines[slices.IndexFunc(Engines, func(e Engine) bool { return e.Name == name })]
}

var (
	oneInHalfASecond  = rateLimit{burst: 1, period: 500 * time.Millisecond, window: true}
	tenThenOneASecond = rateLimit{burst: 10, period: 10 * time.Second}

	quake3Refusals = refusals{"Bad rconpassword.\n", "No rconpassword set on the server.\n"}
	quake2Refusals = refusals{"Bad rcon_password.\n", "Bad rcon_password.\n"}
	codRefusals    = refusals{"Invalid password.\n", "The server must set 'rcon_password' for clients to use 'rcon'.\n"}
)

const darkPlacesRefusal = "^1server denied rcon access to 127.0.0.1:40000\n"

// IOQuake3 is one of Engines. It has a name of its own so that the demo does not link the others into the agent.
var IOQuake3 = Engine{
	Name: "ioquake3", Dialect: "quake3", Game: "quake3", Status: ioquake3, NoPorts: true, MaxName: 31,
	protocol: plain, packetSize: 1007, limit: tenThenOneASecond, refusals: quake3Refusals,
	tell: "tell", broadcastsUnknown: true,
}

// Engines are all that there are.
var Engines = []Engine{
	{
		Name: "quake3", Dialect: "quake3", Game: "quake3", Status: idQuake3, MaxName: 31,
		protocol: plain, packetSize: 1007, limit: oneInHalfASecond, refusals: quake3Refusals,
		broadcastsUnknown: true,
	},
	IOQuake3,
	{
		Name: "openarena", Dialect: "quake3", Game: "quake3", Status: openArena, NoPorts: true, MaxName: 31,
		protocol: plain, packetSize: 1007, limit: tenThenOneASecond, refusals: quake3Refusals,
		tell: "tell", broadcastsUnknown: true,
	},
	{
		Name: "quake3e", Dialect: "quake3", Game: "quake3", Status: quake3e, NoPorts: true, MaxName: 31,
		protocol: plain, packetSize: 1007, limit: tenThenOneASecond, refusals: quake3Refusals,
		tell: "tell", broadcastsUnknown: true,
	},
	{
		Name: "openjk", Dialect: "quake3", Game: "quake3", Status: openJK, MaxName: 31,
		protocol: plain, packetSize: 1007, wholeLines: true, limit: tenThenOneASecond,
		refusals: refusals{"Bad rconpassword.\n", "No rconpassword set.\n"},
		tell:     "svtell", broadcastsUnknown: true,
	},
	{
		Name: "padman", Dialect: "quake3", Game: "wop", Status: worldOfPadman, NoPorts: true, MaxName: 31,
		protocol: plain, packetSize: 1007, limit: tenThenOneASecond, refusals: quake3Refusals,
		tell: "tell", broadcastsUnknown: true,
	},
	{
		Name: "jk2mv", Dialect: "quake3", Game: "jk2mv", Status: jk2mv, MaxName: 31,
		protocol: plain, packetSize: 1023, limit: tenThenOneASecond,
		refusals:  refusals{"Bad rconpassword.\n", "No rconpassword set.\n"},
		variables: map[string]string{"sv_pingFix": "1"}, variableFormat: "\"%s\" is:\"%s^7\" (the default)\n",
		broadcastsUnknown: true,
	},
	{
		Name: "openmohaa", Dialect: "mohaa", Game: "openmohaa", Status: openMoHAA, MaxName: 31,
		protocol: withDirection, packetSize: 8175, limit: tenThenOneASecond, refusals: quake3Refusals,
		tell: "tell", broadcastsUnknown: true,
	},
	{
		Name: "unvanquished", Dialect: "unvanquished", Game: "unvanquished", Status: unvanquished, NoPorts: true,
		MaxName: 31, protocol: daemon, packetSize: 16000,
		limit:    rateLimit{burst: 1, period: 180 * time.Millisecond, window: true},
		refusals: refusals{"Bad password", "rcon.server.password not set"}, refusalHeader: "error\n",
	},
	{
		Name: "et", Dialect: "quake3", Game: "et", Status: et260, MaxName: 35,
		protocol: plain, packetSize: 239, limit: oneInHalfASecond, refusals: quake3Refusals,
	},
	{
		Name: "etlegacy", Dialect: "quake3", Game: "et", Status: etLegacy, MaxName: 35,
		protocol: plain, packetSize: 239, wholeLines: true, rowHead: len("num score ping "), limit: tenThenOneASecond,
		refusals:       refusals{"Bad rconpassword\n", "No rconpassword set on the server\n"},
		variableFormat: `"%s" is: "%s^7", the default` + "\n",
	},

	{
		Name: "quake2", Dialect: "quake2", Game: "quake2", Status: idQuake2, MaxName: 31,
		protocol: plain, packetSize: 1384, refusals: quake2Refusals,
		variables: map[string]string{"version": "3.21 i386 Linux"},
	},
	{
		Name: "yamagi", Dialect: "quake2", Game: "quake2", Status: yamagi, MaxName: 31,
		protocol: plain, packetSize: 1384, refusals: quake2Refusals, hangs: yamagiHangs,
		variables: map[string]string{"version": "8.41 x86_64 Linux"},
	},
	{
		Name: "q2pro", Dialect: "quake2", Game: "quake2", Status: q2pro, MaxName: 15, Forbidden: "\n",
		protocol: plain, packetSize: 1384, wholeLines: true, refusals: quake2Refusals,
		variables: map[string]string{"version": "q2pro r3000"},
	},
	{
		Name: "r1q2", Dialect: "quake2", Game: "quake2", Status: r1q2, MaxName: 15,
		protocol: plain, packetSize: 1384, refusals: quake2Refusals,
		variables: map[string]string{"version": "R1Q2 b8012 i386 Linux"},
	},
	{
		Name: "warfork", Dialect: "quake2", Game: "warsow", Status: warfork, MaxName: 31,
		protocol: plain, packetSize: 1384, refusals: quake2Refusals,
	},

	{
		Name: "cod2", Dialect: "cod", Game: "cod", Status: cod2, MaxName: 31,
		protocol: plain, packetSize: 1007, limit: oneInHalfASecond, refusals: codRefusals,
	},
	{
		Name: "cod4x", Dialect: "cod", Game: "cod", Status: cod4x, MaxName: 35, Forbidden: "\n",
		protocol: plain, packetSize: 1023, refusals: refusals{"Bad rcon", "Bad rcon"},
	},
	{
		Name: "iw4x", Dialect: "cod", Game: "cod", Status: iw4x, MaxName: 31,
		protocol: plain, packetSize: 1007, limit: oneInHalfASecond, refusals: codRefusals,
	},
	{
		Name: "blackops", Dialect: "blackops", Game: "blackops", Status: cod2, MaxName: 31,
		protocol: blackOps, packetSize: 1007, limit: oneInHalfASecond, refusals: codRefusals,
	},
	{
		Name: "boiii", Dialect: "boiii", Game: "boiii", Status: blackOps3, MaxName: 31,
		protocol: boiii, packetSize: 16000, limit: oneInHalfASecond,
	},
	{
		Name: "h1mod", Dialect: "h1mod", Game: "h1mod", Status: h1Mod, MaxName: 31, Forbidden: "\n",
		protocol: plain, packetSize: 16000, refusals: refusals{wrong: "Invalid rcon password"},
	},

	{
		Name: "hlds", Dialect: "goldsrc", Game: "goldsrc", Status: hlds, MaxName: 31,
		protocol: goldSrc, packetSize: 1399, limit: rateLimit{burst: 180, period: time.Minute, window: true}, bans: true,
		refusals: refusals{"Bad rcon_password.\n", "Bad rcon_password.\nNo password set for this server.\n"},
	},
	{
		Name: "xash3d", Dialect: "goldsrc", Game: "goldsrc", Status: xash3d, NoPorts: true, MaxName: 31,
		protocol: xash, packetPerLine: true,
	},
	{
		Name: "xash3d-0.19", Dialect: "goldsrc", Game: "goldsrc", Status: oldXash3d, NoPorts: true, MaxName: 31,
		protocol: xash, packetSize: 2030, wholeLines: true,
	},

	{Name: "tf2", Dialect: "source", Game: "source", Status: tf2, MaxName: 32, packetSize: 4096, bans: true},
	{Name: "csgo", Dialect: "source", Game: "source", Status: csgo, MaxName: 32, packetSize: 4096, bans: true},
	{Name: "cs2", Dialect: "cs2", Game: "cs2", Status: cs2, MaxName: 32, packetSize: 1 << 30, bans: true},

	{
		Name: "darkplaces", Dialect: "darkplaces", Game: "darkplaces", Status: darkPlaces, MaxName: 127, Forbidden: "\n",
		protocol: challengedHMAC, packetSize: 1394,
		refusals: refusals{darkPlacesRefusal, darkPlacesRefusal},
	},
	{
		Name: "nexuiz", Dialect: "darkplaces", Game: "darkplaces", Status: darkPlaces, MaxName: 127, Forbidden: "\n",
		protocol: challengedHMAC, packetSize: 1394,
	},
	{
		Name: "mvdsv", Dialect: "quakeworld", Game: "quakeworld", Status: mvdsv, NoPorts: true, MaxName: 31,
		Forbidden: "\n", protocol: timedSHA1, packetSize: 8000, refusals: quake2Refusals,
		limit:     rateLimit{burst: 10, period: time.Second, window: true},
		variables: map[string]string{"sv_crypt_rcon": "1", "sv_minping": "0"},
	},

	{
		Name: "arma", Dialect: "battleye", Game: "battleye", Status: battlEyePlayers, MaxName: 48, Forbidden: "\n",
		protocol: battlEye, noMarker: true, packetSize: 1000,
	},
	{Name: "rust", Dialect: "webrcon", Game: "rust", Status: rustPlayers, MaxName: 32, bans: true},
}

func yamagiHangs(version string, players []Player) bool {
	overflows := func(p Player) bool { return len(p.Name) > 16 || len(bracketed(p)) > 22 }
	return version >= "8.42" && slices.ContainsFunc(players, overflows)
}
