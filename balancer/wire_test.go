package balancer

import (
	"fmt"
	"testing"
	"time"
)

// forWireSeeds gives a scenario a settled match at about 10, 40 and 60 ms, with 30 seeds.
func forWireSeeds(t *testing.T, prepare func(*match), scenario func(*testing.T, *match)) {
	t.Helper()
	t.Parallel()
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newWireMatch(seed, 10*ms, 40*ms, 60*ms)
			for _, c := range m.clients[:2] {
				c.rtt += m.upTo(2 * ms)
			}
			if prepare != nil {
				prepare(m)
			}
			m.run(15*second + m.upTo(2*second))
			scenario(t, m)
		})
	}
}

func wantWithin(t *testing.T, m *match, limit, want time.Duration) {
	t.Helper()
	if least, most := m.trueRTTs(); most-least > limit || most > want+limit || least < want-limit {
		t.Fatalf("at %s the true round trips are %s to %s, want %s within %s", m.now, least, most, want, limit)
	}
}

func TestTrueRoundTripsAreLevel(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*match)
		limit   time.Duration
	}{
		"tuned":                  {nil, ms},
		"stock and tuned":        {func(m *match) { stock(m.clients[0]); stock(m.clients[2]) }, 2 * ms},
		"stock at 125 fps":       {func(m *match) { stockFast(m.clients[1]); stockFast(m.clients[2]) }, 3 * ms},
		"the nearest on snaps 5": {func(m *match) { snaps5(m.clients[0]) }, 3 * ms},
		"the slowest on snaps 5": {func(m *match) { snaps5(m.clients[2]) }, 3 * ms},
		"one address":            {func(m *match) { m.clients[1].addr = m.clients[0].addr }, 3 * ms},
		"jitter": {func(m *match) {
			for _, c := range m.clients {
				c.jitter = 4 * ms
			}
		}, 3 * ms},
		"snaps 5, one address and loss": {func(m *match) {
			snaps5(m.clients[2])
			m.clients[1].addr = m.clients[0].addr
			for _, c := range m.clients {
				c.loss = 0.02
			}
		}, 3 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			forWireSeeds(t, c.prepare, func(t *testing.T, m *match) {
				before := m.changes()
				m.run(45*second, func() { wantWithin(t, m, c.limit, 60*ms) })
				if n := m.changes() - before; n > 9 {
					t.Errorf("%d needless changes", n)
				}
			})
		})
	}
}

func TestALineThatMovesWithinItsRangeIsFoundAgain(t *testing.T) {
	forWireSeeds(t, func(m *match) { snaps5(m.clients[2]) }, func(t *testing.T, m *match) {
		m.clients[2].rtt -= 5 * ms
		m.run(180 * second)
		wantWithin(t, m, 3*ms, 55*ms)
	})
}

func TestPassingEventsMoveNobody(t *testing.T) {
	during := func(m *match, d time.Duration, set func(on bool)) {
		set(true)
		m.run(d)
		set(false)
	}
	spike := func(i int, by time.Duration) func(*match) {
		return func(m *match) {
			m.clients[i].rtt += by
			m.run(2 * second)
			m.clients[i].rtt -= by
		}
	}
	for name, event := range map[string]func(*match){
		"a spike of the slowest": spike(2, 70*ms),
		"a spike of the nearest": spike(0, 300*ms),
		"a blackout":             func(m *match) { during(m, second, func(on bool) { m.clients[2].silent = on }) },
		"a map change": func(m *match) {
			for _, c := range m.clients {
				c.silent = true
			}
			for _, c := range m.clients { // the slowest loads longest
				m.run(5 * second)
				c.silent = false
			}
		},
		"a reconnect into another slot": func(m *match) {
			m.clients[2].connected = false
			m.run(4 * second)
			back := m.joinExact(60 * ms)
			back.addr = m.clients[2].addr
			back.polled.At = epoch.Add(m.now)
			during(m, 8*second, func(on bool) { back.silent = on })
		},
	} {
		t.Run(name, func(t *testing.T) {
			forWireSeeds(t, nil, func(t *testing.T, m *match) {
				before := []time.Duration{m.clients[0].Added, m.clients[1].Added}
				m.always = func() {
					for i, was := range before {
						// A new connection can round differently.
						if now := m.clients[i].Added; (now - was).Abs() > 2*ms {
							t.Fatalf("at %s player %d went from %s to %s", m.now, i, was, now)
						}
					}
				}
				event(m)
				m.run(20 * second)
			})
		})
	}
}

func TestLastingEventsAreFollowedInTime(t *testing.T) {
	for name, c := range map[string]struct {
		event        func(*match)
		within, want time.Duration
	}{
		"a nearer newcomer":      {func(m *match) { m.joinExact(3 * ms) }, 8 * second, 60 * ms},
		"a slower newcomer":      {func(m *match) { m.joinExact(140 * ms) }, 8 * second, 140 * ms},
		"the slowest slows":      {func(m *match) { m.clients[2].rtt = 140 * ms }, 10 * second, 140 * ms},
		"by a little":            {func(m *match) { m.clients[2].rtt = 65 * ms }, 10 * second, 65 * ms},
		"the slowest speeds up":  {func(m *match) { m.clients[2].rtt = 45 * ms }, 10 * second, 45 * ms},
		"the middle speeds up":   {func(m *match) { m.clients[1].rtt = 21 * ms }, 10 * second, 60 * ms},
		"the nearest is slowest": {func(m *match) { m.clients[0].rtt = 100 * ms }, 10 * second, 100 * ms},
		"the slowest leaves":     {func(m *match) { m.clients[2].connected = false }, 8 * second, 41 * ms},
		"a manual lag on top":    {func(m *match) { m.clients[2].lag = 300 * ms }, 3 * second, 60 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			forWireSeeds(t, nil, func(t *testing.T, m *match) {
				c.event(m)
				m.run(c.within)
				wantWithin(t, m, 3*ms, c.want)
				m.run(20*second, func() { wantWithin(t, m, 3*ms, c.want) })
			})
		})
	}
}

func TestAPlayerWhoHoversAroundMaxPingMovesTheTargetOnce(t *testing.T) {
	forWireSeeds(t, nil, func(t *testing.T, m *match) {
		hoverer := m.joinExact(145 * ms)
		was := m.target
		flaps := 0
		for i := range 12 {
			hoverer.rtt = time.Duration(145+10*(i%2)) * ms
			m.run(15*second, func() {
				if (m.target - was).Abs() > 20*ms {
					flaps++
				}
				was = m.target
			})
		}
		if flaps != 2 { // in on joining, and out for good
			t.Errorf("the target jumped %d times", flaps)
		}
	})
}

func TestWireTimingDoesNotWindUpWhenTheDelayIsNotApplied(t *testing.T) {
	forWireSeeds(t, func(m *match) { m.broken = true }, func(t *testing.T, m *match) {
		m.run(90*second, func() {
			for _, c := range m.clients {
				if c.Added > 63*ms-c.rtt {
					t.Fatalf("at %s a player at %s gets %s", m.now, c.rtt, c.Added)
				}
			}
		})
		if m.clients[0].Reason != NotApplied || m.clients[1].Reason != NotApplied {
			t.Fatalf("the reasons are %s and %s", m.clients[0].Reason, m.clients[1].Reason)
		}
		m.broken = false
		m.run(10 * second)
		wantWithin(t, m, 3*ms, 60*ms)
		if m.clients[0].Reason != Equalized {
			t.Errorf("after the repair the reason is %s", m.clients[0].Reason)
		}
	})
}

func TestAutoKeepsTheTwoSourcesApart(t *testing.T) {
	for name, c := range map[string]struct {
		event   func(*match)
		sources []Source
		most    time.Duration
	}{
		"one player cannot be timed": {func(m *match) { m.clients[1].untimed = true }, []Source{Wire, Rcon, Wire}, 63 * ms},
		"nor raise the others with a ping of 195": {
			func(m *match) { snaps5(m.clients[1]); m.clients[1].untimed = true }, []Source{Wire, Rcon, Wire}, 63 * ms,
		},
		"most cannot": {
			func(m *match) { m.clients[0].untimed = true; m.clients[1].untimed = true },
			[]Source{Rcon, Rcon, Rcon}, 110 * ms,
		},
		"samples that the ping rules out": {
			func(m *match) { m.clients[0].skew = 130 * ms }, []Source{Rcon, Wire, Wire}, 63 * ms,
		},
	} {
		t.Run(name, func(t *testing.T) {
			forWireSeeds(t, nil, func(t *testing.T, m *match) {
				c.event(m)
				m.run(50 * second)
				for i, client := range m.clients {
					if _, most := m.trueRTTs(); client.Source != c.sources[i] || most > c.most {
						t.Fatalf("player %d is on %s, and the slowest is at %s", i, client.Source, most)
					}
				}
			})
		})
	}
}

func TestALockHoldsTheTargetWhileDelaysFollowEachLine(t *testing.T) {
	forWireSeeds(t, nil, func(t *testing.T, m *match) {
		if err := m.balancer.Lock(0); err != nil {
			t.Fatal(err)
		}
		m.clients[2].connected = false
		m.clients[0].rtt = 25 * ms
		m.run(20 * second)
		wantWithin(t, m, 3*ms, 60*ms)

		m.balancer.Forget()
		m.run(10 * second)
		wantWithin(t, m, 3*ms, 60*ms)

		m.balancer.Unlock()
		m.run(2 * second)
		wantWithin(t, m, 3*ms, 41*ms)
	})
}
