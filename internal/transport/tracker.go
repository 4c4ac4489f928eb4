package transport

import (
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// FindingTime is how long a Tracker needs to find those who play when it starts.
	FindingTime = (lastingSeconds + 3) * time.Second

	// A client has left once either side is silent for this long. Luanti's keep-alive comes every 5 s.
	longestSilence = 8 * time.Second

	// So many of each are followed. A new stranger takes the place of another, and never of a player.
	mostPlayers   = 4096
	mostStrangers = 1024
)

// Packet is the start of a datagram between the server and a client.
type Packet struct {
	Client     netip.AddrPort
	FromClient bool
	// At is when it has arrived, or when it leaves.
	At time.Time
	// Payload has the first bytes of Length. It is not kept.
	Payload []byte
	Length  int
}

// Player is a client that plays.
type Player struct {
	Addr netip.AddrPort
	// Format is the one that the player's acknowledgements fit, or empty.
	Format string
	// Samples are those since the last call of Players. Unless Bounded, they have no Least.
	Samples []Sample
	Bounded bool
}

// Tracker follows the clients of one server. It is safe for concurrent use.
type Tracker struct {
	readers []*reader

	mu sync.Mutex
	// players have proved a format. All others are strangers.
	players, strangers map[netip.AddrPort]*exchange
}

// NewTracker tries one of Formats, or all for Auto.
func NewTracker(format string) *Tracker {
	return &Tracker{
		readers:   readersOf(format),
		players:   map[netip.AddrPort]*exchange{},
		strangers: map[netip.AddrPort]*exchange{},
	}
}

// Add takes in a packet. A server's packet must come before its acknowledgement.
func (t *Tracker) Add(p Packet) {
	t.mu.Lock()
	defer t.mu.Unlock()

	if e, ok := t.players[p.Client]; ok {
		e.add(p, t.readers)
		return
	}
	e, ok := t.strangers[p.Client]
	if !ok {
		if p.FromClient {
			return // the server may never answer
		}
		t.makeRoom()
		e = &exchange{began: p.At}
		t.strangers[p.Client] = e
	}
	e.add(p, t.readers)
	if e.everProven && len(t.players) < mostPlayers {
		delete(t.strangers, p.Client)
		t.players[p.Client] = e
	}
}

// makeRoom drops the least promising of a few strangers, which the map's order picks at random.
func (t *Tracker) makeRoom() {
	const compared = 16
	if len(t.strangers) < mostStrangers {
		return
	}
	var (
		worst     netip.AddrPort
		worstRank int
		seen      int
	)
	for addr, e := range t.strangers {
		rank := e.promise()
		if e.everLasted {
			rank += highestScore * lastingSeconds
		}
		if seen == 0 || rank < worstRank {
			worst = addr
			worstRank = rank
		}
		seen++
		if seen == compared {
			break
		}
	}
	delete(t.strangers, worst)
}

// Players returns those who play now, in the order of their addresses, and forgets those who have left.
//
// If any client's acknowledgements fit a format, the players are those whose do. Otherwise the game may be
// encrypted, and they are the clients in a lasting two-way exchange.
func (t *Tracker) Players(now time.Time) []Player {
	t.mu.Lock()
	defer t.mu.Unlock()

	var players []Player
	for addr, e := range t.players {
		if e.silence(now) > longestSilence {
			delete(t.players, addr)
			continue
		}
		player := Player{Addr: addr, Samples: e.samples}
		e.samples = nil
		if e.proven != nil {
			player.Format = e.proven.format
			player.Bounded = e.proven.bounded
		}
		players = append(players, player)
	}
	for addr, e := range t.strangers {
		switch {
		case min(e.silence(now), now.Sub(e.began)) > longestSilence:
			delete(t.strangers, addr)
		case e.everLasted && len(t.players) == 0:
			players = append(players, Player{Addr: addr})
		}
	}
	slices.SortFunc(players, func(a, b Player) int { return a.Addr.Compare(b.Addr) })
	return players
}
