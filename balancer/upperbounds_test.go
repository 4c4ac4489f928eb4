package balancer

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

var clientKinds = map[string]game{
	"at once, often":              {settings: onWire, serverRate: 40, prepare: asked(0, 0, 0)},
	"twice a second":              {settings: onWire, serverRate: 20, prepare: asked(500*ms, 19667*time.Microsecond, 0)},
	"twice a second in step":      {settings: onWire, serverRate: 20, prepare: asked(500*ms, 10*ms, 0)},
	"once a second in step":       {settings: onWire, serverRate: 20, prepare: asked(second, 20*ms, 0)},
	"often in step":               {settings: onWire, serverRate: 25, prepare: asked(0, 20*ms, 0)},
	"in step, with uneven frames": {settings: onWire, serverRate: 25, prepare: asked(0, 20*ms, 8*ms)},
	"slowly drifting":             {settings: onWire, serverRate: 20, prepare: asked(500*ms, 16660*time.Microsecond, 0)},
}

// forEachClientKind gives the scenario players at 10, 40 and 70 ms, who have played for 25 s.
func forEachClientKind(t *testing.T, scenario func(*testing.T, *match)) {
	t.Parallel()
	for name, kind := range clientKinds {
		for seed := range uint64(20) {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				m := kind.start(seed, 10*ms, 40*ms, 70*ms)
				m.run(25 * second)
				scenario(t, m)
			})
		}
	}
}

// wantNear fails unless each player is within the limit of the wanted round trip.
func (m *match) wantNear(t *testing.T, limit, want time.Duration) {
	t.Helper()
	for i, c := range m.clients {
		if got := c.rtt + c.Added; (got - want).Abs() > limit {
			t.Fatalf("after %s player %d is at %s, want %s: %+v", m.now, i, got, want, c.Decision)
		}
	}
}

// isNear reports whether each player is within the limit of the wanted round trip.
func (m *match) isNear(limit, want time.Duration) bool {
	isFar := func(c *client) bool { return (c.rtt + c.Added - want).Abs() > limit }
	return !slices.ContainsFunc(m.clients, isFar)
}

// awaitNear runs until everyone is near the wanted round trip, or the time is over.
func (m *match) awaitNear(t *testing.T, timeout, limit, want time.Duration) {
	t.Helper()
	for end := m.now + timeout; m.now < end && !m.isNear(limit, want); {
		m.run(second)
	}
	m.wantNear(t, limit, want)
}

func TestUpperBoundsAloneAreLevelAndStayLevel(t *testing.T) {
	forEachClientKind(t, func(t *testing.T, m *match) {
		m.run(5 * second)
		m.wantNear(t, 4*ms, 70*ms)
		var unlevel int
		m.run(10*time.Minute, func() {
			for _, c := range m.clients {
				excess := c.rtt + c.Added - 70*ms
				if excess > 10*ms {
					t.Fatalf("after %s a player has %s too much", m.now, excess)
				}
				if excess.Abs() > 4*ms {
					unlevel++
				}
			}
		})
		if unlevel > 3*600/50 {
			t.Errorf("players are not level for %d of 3 times 600 s", unlevel)
		}
	})
}

func TestUpperBoundsFollowALastingChange(t *testing.T) {
	forEachClientKind(t, func(t *testing.T, m *match) {
		m.clients[1].rtt = 100 * ms
		m.awaitNear(t, 30*second, 4*ms, 100*ms)
		m.clients[1].rtt = 40 * ms
		m.awaitNear(t, 25*second, 4*ms, 70*ms)
	})
}

// Chance can mislead a search in these, so some rounds are unlevel.
func TestClientsWhoseWaitVariesAreSeldomUnlevel(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]game{
		"Teeworlds": {settings: onWire, serverRate: 25, prepare: asTeeworlds},
		"Cube 2":    {settings: onWire, serverRate: 20, prepare: asCube2},
	} {
		var rounds, unlevel int
		for seed := range uint64(100) {
			m := kind.start(seed, 10*ms, 40*ms, 70*ms)
			m.run(25 * second)
			m.run(2*time.Minute, func() {
				rounds++
				if slices.ContainsFunc(m.clients, func(c *client) bool { return (c.rtt + c.Added - 70*ms).Abs() > 3*ms }) {
					unlevel++
				}
			})
		}
		if unlevel > rounds/20 {
			t.Errorf("%s: someone is over 3 ms off in %d of %d rounds", name, unlevel, rounds)
		}
	}
}

func TestASearchFindsAWaitOf50Milliseconds(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		m := game{settings: onWire, serverRate: 20, prepare: asked(0, 50*ms, 0)}.start(seed, 10*ms, 40*ms, 70*ms)
		m.run(time.Minute)
		m.run(time.Minute, func() { m.wantNear(t, 3*ms, 70*ms) })
	}
}

func TestOneFalseSampleOrASpikeMovesNobody(t *testing.T) {
	t.Parallel()
	for _, change := range []struct{ by, lasts time.Duration }{
		{-35 * ms, second}, {-60 * ms, second}, {80 * ms, 3 * second},
	} {
		m := clientKinds["at once, often"].start(1, 10*ms, 40*ms, 70*ms)
		m.run(15 * second)
		m.clients[1].skew = change.by
		m.run(change.lasts)
		m.clients[1].skew = 0
		m.run(15*second, func() { m.wantNear(t, ms, 70*ms) })
	}
}

func TestUpperBoundsDoNotWindUpWhenTheDelayIsNotApplied(t *testing.T) {
	t.Parallel()
	for name, kind := range clientKinds {
		if name == "twice a second" {
			continue // so few answers, at any time in a frame, can pass for slips. Only Round.Faulty tells then
		}
		t.Run(name, func(t *testing.T) {
			m := kind.start(1, 40*ms, 70*ms)
			m.broken = true
			m.run(time.Minute)
			if d := m.clients[0].Decision; d.Reason == Equalized || d.Reason == Slowest || d.Added > 70*ms {
				t.Errorf("got %+v", d)
			}
		})
	}
}

func TestEchoesNeedNoSearchAndASilentPlayerLosesTheirDelay(t *testing.T) {
	t.Parallel()
	m := game{settings: onEchoes, serverRate: 10, prepare: func(c *client) { c.jitter = 0 }}.start(1, 10*ms, 70*ms)
	m.run(5 * second)
	m.run(time.Minute, func() { m.wantNear(t, 0, 70*ms) })

	m.clients[1].rtt = 90 * ms
	m.run(8 * second)
	m.wantNear(t, 0, 90*ms)

	m.clients[0].silent = true
	m.run(estimateLifetime + second)
	if d := m.clients[0].Decision; d.Reason != Measuring || d.Added != 0 || m.clients[1].Source != ICMP {
		t.Errorf("got %+v", d)
	}
}
