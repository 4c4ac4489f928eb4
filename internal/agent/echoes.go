package agent

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"evenping/internal/roster"
)

// pinger is an *echo.Pinger.
type pinger interface {
	Run(context.Context)
	Ping(to netip.Addr, answered func(rtt time.Duration))
	Err() error
}

// echoes times one server's players by echo requests.
type echoes struct {
	pinger pinger
	// answered has the round trips that the last cycle took.
	answered map[netip.Addr]time.Duration

	mu       sync.Mutex
	incoming map[netip.Addr]time.Duration
}

// nextRound takes the replies that have come, and sends each address one request. Only those get one
// to whom the game is sending packets, so that a pushed roster cannot aim requests at anybody else.
func (e *echoes) nextRound(players []roster.Player) {
	e.mu.Lock()
	e.answered = e.incoming
	e.incoming = map[netip.Addr]time.Duration{}
	e.mu.Unlock()

	asked := map[netip.Addr]bool{}
	for i := range players {
		addr := players[i].Addr.Addr()
		if asked[addr] || !roster.Active(players[i].Flow) {
			continue
		}
		asked[addr] = true
		e.pinger.Ping(addr, func(rtt time.Duration) { e.add(addr, rtt) })
	}
}

func (e *echoes) add(addr netip.Addr, rtt time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.incoming[addr] = rtt
}
