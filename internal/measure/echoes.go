package measure

import (
	"context"
	"net/netip"
	"sync"
	"time"
)

// Pinger is an *echo.Pinger.
type Pinger interface {
	Run(context.Context)
	Ping(to netip.Addr, answered func(rtt time.Duration))
	Err() error
}

// echoes times one server's players by echo requests.
type echoes struct {
	pinger Pinger
	// asked has the addresses that this cycle has sent a request, and answered the round trips that it has taken.
	asked    map[netip.Addr]bool
	answered map[netip.Addr]time.Duration

	mu       sync.Mutex
	incoming map[netip.Addr]time.Duration
}

// nextCycle takes the replies that have come.
func (e *echoes) nextCycle() {
	e.asked = map[netip.Addr]bool{}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answered = e.incoming
	e.incoming = map[netip.Addr]time.Duration{}
}

// ask sends an address one request in a cycle, however many players it has.
func (e *echoes) ask(addr netip.Addr) {
	if e.asked[addr] {
		return
	}
	e.asked[addr] = true
	e.pinger.Ping(addr, func(rtt time.Duration) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.incoming[addr] = rtt
	})
}
