package standin

import (
	"slices"
	"time"
)

// Engine is how one kind of server behaves.
type Engine struct {
	// Game is the word for it in evenping's configuration.
	Name, Game string
	// Status prints the reply to status.
	Status func([]Player) string
	// NoPorts says that it prints addresses without their ports.
	NoPorts bool
	// A name can have MaxName bytes, but none of Forbidden.
	MaxName   int
	Forbidden string

	// protocol answers a datagram. It is nil for Source's rcon over TCP.
	protocol func(s *Server, request, client string) (datagrams []string)
	// A packet holds size bytes of text, and ends anywhere unless wholeLines.
	size       int
	wholeLines bool
	limit      limit
	bans       bool
	// wrong and unset are the answers to a wrong password, and to any where there is none.
	wrong, unset string
	variables    map[string]string
	hangs        func(version string, players []Player) bool
}

// TCP reports whether the engine needs ServeTCP rather than ServeUDP.
func (e Engine) TCP() bool { return e.protocol == nil }

func (e Engine) statusCommand() string {
	if e.Game == "darkplaces" {
		return "status 1"
	}
	return "status"
}

// Named returns one of Engines, and panics for any other name.
func Named(name string) Engine {
	return Engines[slices.IndexFunc(Engines, func(e Engine) bool { return e.Name == name })]
}

var (
	oneInHalfASecond  = limit{1, 500 * time.Millisecond, true}
	tenThenOneASecond = limit{10, 10 * time.Second, false}
)

const (
	q3Wrong, q3Unset   = "Bad rconpassword.\n", "No rconpassword set on the server.\n"
	q2Wrong            = "Bad rcon_password.\n"
	codWrong, codUnset = "Invalid password.\n", "The server must set 'rcon_password' for clients to use 'rcon'.\n"
)

// Engines are all that there are.
var Engines = []Engine{
	{Name: "quake3", Game: "quake3", Status: idQuake3, MaxName: 31,
		protocol: plain, size: 1007, limit: oneInHalfASecond, wrong: q3Wrong, unset: q3Unset},
	{Name: "ioquake3", Game: "quake3", Status: ioquake3, NoPorts: true, MaxName: 31,
		protocol: plain, size: 1007, limit: tenThenOneASecond, wrong: q3Wrong, unset: q3Unset},
	{Name: "quake3e", Game: "quake3", Status: quake3e, NoPorts: true, MaxName: 31,
		protocol: plain, size: 1007, limit: tenThenOneASecond, wrong: q3Wrong, unset: q3Unset},
	{Name: "openjk", Game: "quake3", Status: openJK, MaxName: 31,
		protocol: plain, size: 1007, wholeLines: true, limit: tenThenOneASecond, wrong: q3Wrong, unset: "No rconpassword set.\n"},

	{Name: "et", Game: "et", Status: et260, MaxName: 35,
		protocol: plain, size: 239, limit: oneInHalfASecond, wrong: q3Wrong, unset: q3Unset},
	{Name: "etlegacy", Game: "et", Status: etLegacy, MaxName: 35,
		protocol: plain, size: 239, limit: tenThenOneASecond, wrong: "Bad rconpassword\n", unset: "No rconpassword set on the server\n"},

	{Name: "quake2", Game: "quake2", Status: idQuake2, MaxName: 31, variables: map[string]string{"version": "3.21 i386 Linux"},
		protocol: plain, size: 1384, wrong: q2Wrong, unset: q2Wrong},
	{Name: "yamagi", Game: "quake2", Status: yamagi, MaxName: 31, variables: map[string]string{"version": "8.41 x86_64 Linux"},
		protocol: plain, size: 1384, wrong: q2Wrong, unset: q2Wrong, hangs: yamagiHangs},
	{Name: "q2pro", Game: "quake2", Status: q2pro, MaxName: 15, Forbidden: "\n", variables: map[string]string{"version": "q2pro r3000"},
		protocol: plain, size: 1384, wholeLines: true, wrong: q2Wrong, unset: q2Wrong},
	{Name: "r1q2", Game: "quake2", Status: r1q2, MaxName: 15, variables: map[string]string{"version": "R1Q2 b8012 i386 Linux"},
		protocol: plain, size: 1384, wrong: q2Wrong, unset: q2Wrong},

	{Name: "cod2", Game: "cod", Status: cod2, MaxName: 31,
		protocol: plain, size: 1007, limit: oneInHalfASecond, wrong: codWrong, unset: codUnset},
	{Name: "cod4x", Game: "cod", Status: cod4x, MaxName: 35, Forbidden: "\n",
		protocol: plain, size: 1023, wrong: "Bad rcon", unset: "Bad rcon"},
	{Name: "iw4x", Game: "cod", Status: iw4x, MaxName: 31,
		protocol: plain, size: 1007, limit: oneInHalfASecond, wrong: codWrong, unset: codUnset},
	{Name: "blackops", Game: "blackops", Status: cod2, MaxName: 31,
		protocol: blackOps, size: 1007, limit: oneInHalfASecond, wrong: codWrong, unset: codUnset},

	{Name: "hlds", Game: "goldsrc", Status: hlds, MaxName: 31,
		protocol: goldSrc, size: 1399, limit: limit{180, time.Minute, true}, bans: true,
		wrong: q2Wrong, unset: q2Wrong + "No password set for this server.\n"},
	{Name: "xash3d", Game: "goldsrc", Status: xash3d, NoPorts: true, MaxName: 31, protocol: xash, size: 2030, wholeLines: true},

	{Name: "tf2", Game: "source", Status: tf2, MaxName: 32, size: 4096, bans: true},
	{Name: "csgo", Game: "source", Status: csgo, MaxName: 32, size: 4096, bans: true},
	{Name: "cs2", Game: "cs2", Status: cs2, MaxName: 32, size: 1 << 30, bans: true},

	{Name: "darkplaces", Game: "darkplaces", Status: darkPlaces, MaxName: 127, Forbidden: "\n",
		protocol: challengedHMAC, size: 1394, wrong: "^1server denied rcon access to 127.0.0.1\n", unset: "^1server denied rcon access to 127.0.0.1\n"},
	{Name: "nexuiz", Game: "darkplaces", Status: darkPlaces, MaxName: 127, Forbidden: "\n", protocol: challengedHMAC, size: 1394},
	{Name: "mvdsv", Game: "quakeworld", Status: mvdsv, NoPorts: true, MaxName: 31, Forbidden: "\n",
		variables: map[string]string{"sv_crypt_rcon": "1", "sv_minping": "0"},
		protocol:  timedSHA1, size: 8000, limit: limit{10, time.Second, true}, wrong: q2Wrong, unset: q2Wrong},
}

func yamagiHangs(version string, players []Player) bool {
	return version >= "8.42" && slices.ContainsFunc(players, func(p Player) bool { return len(p.Name) > 16 || len(bracketed(p)) > 22 })
}
