package balancer

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// A Quake 2 server sends ten packets a second. A QuakeWorld server answers each of a client's packets,
// and so has that client's own rate.
var rates = map[string]struct {
	serverRate int
	sendGap    time.Duration
}{
	"QuakeWorld":                    {80, second / 80},
	"QuakeWorld at a lower rate":    {64, second / 64},
	"Quake 2, in step at 60 Hz":     {10, second / 60},
	"Quake 2, nearly in step":       {10, second/60 + 60*time.Microsecond},
	"Quake 2, 62 packets a second":  {10, 16 * ms},
	"Quake 2, 31 packets a second":  {10, 32 * ms},
	"Quake 2, every third of 16 ms": {10, 48 * ms},
}

// forEachRate gives a scenario a new match at about 10, 40 and 70 ms.
func forEachRate(t *testing.T, seeds uint64, scenario func(*testing.T, *match)) {
	t.Helper()
	t.Parallel()
	for name, rate := range rates {
		for seed := range seeds {
			t.Run(fmt.Sprint(name, ", seed ", seed), func(t *testing.T) {
				m := newMatch(seed, rate.serverRate)
				m.balancer.settings.Source = Wire
				for _, rtt := range []time.Duration{10*ms + m.upTo(5*ms), 40*ms + m.upTo(5*ms), 70 * ms} {
					c := m.joinExact(rtt)
					c.sendGap = rate.sendGap
					c.nextSend = m.upTo(rate.sendGap)
				}
				scenario(t, m)
			})
		}
	}
}

func TestClientsInStepAndSparseSamplesAreLevel(t *testing.T) {
	forEachRate(t, 15, func(t *testing.T, m *match) {
		m.run(15 * second)
		m.run(60*second, func() { wantWithin(t, m, 3*ms, 70*ms) })
	})
}

// These clients send a packet every 50 ms, as the server does.
func TestClientsThatSendSeldomAndInStepAreLevel(t *testing.T) {
	for name, inStep := range map[string][]int{
		"the nearest": {0}, "the middle one": {1}, "the slowest": {2}, "all": {0, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			prepare := func(m *match) {
				for _, i := range inStep {
					locked(m.clients[i])
					m.clients[i].nextSend = m.upTo(50 * ms)
				}
				m.always = func() {
					if m.target > 62*ms {
						t.Errorf("at %s the target is %s", m.now, m.target)
					}
				}
			}
			forWireSeeds(t, prepare, func(t *testing.T, m *match) {
				m.run(5 * second)
				m.run(5*time.Minute, func() { wantWithin(t, m, 2*ms, 60*ms) })
			})
		})
	}
}

func TestAClientThatSkipsPacketsAndHasUnevenFramesIsMeasuredInOneSearch(t *testing.T) {
	const seeds = 200
	g := game{serverRate: 20, prepare: func(c *client) {
		c.sendGap = 100 * ms
		c.wobble = 3 * ms
	}}
	var late int
	for seed := range uint64(seeds) {
		m := g.start(seed, 98*ms)
		m.balancer.settings.MaxPing = 100 * ms
		m.run(16 * second)
		if m.clients[0].Reason != Slowest {
			late++
		}
	}
	if late > seeds/25 {
		t.Errorf("%d of %d are not measured after 16 s", late, seeds)
	}
}

func TestAClientInStepIsProbedAgainWhenItsLineChanges(t *testing.T) {
	forWireSeeds(t, func(m *match) { locked(m.clients[2]) }, func(t *testing.T, m *match) {
		m.run(2 * time.Minute)
		m.clients[2].rtt -= 12 * ms
		m.run(30 * second)
		wantWithin(t, m, 2*ms, 48*ms)
	})
}

// The slowest player's packets can only leave later, by up to a whole frame.
func TestAChangeOfLineIsFollowedWhereverItFallsInTheClientsFrame(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]struct{ by, wobble, within time.Duration }{
		"faster": {by: -12 * ms, within: 30 * second},
		"slower": {by: 12 * ms, within: 30 * second},
		// Uneven frames can hide a change until the next check.
		"faster, with uneven frames": {by: -12 * ms, wobble: 2 * ms, within: checkInterval + 30*second},
		"slower, with uneven frames": {by: 12 * ms, wobble: 2 * ms, within: checkInterval + 30*second},
	} {
		t.Run(name, func(t *testing.T) {
			for phase := time.Duration(0); phase < 50*ms; phase += ms / 2 {
				m := newWireMatch(uint64(phase), 10*ms, 80*ms)
				c := m.clients[1]
				locked(c)
				c.wobble = change.wobble
				c.nextSend = phase
				m.run(time.Minute + m.upTo(second))
				c.rtt += change.by
				m.run(change.within, func() {
					if m.target > max(80*ms, c.rtt)+tolerance {
						t.Fatalf("phase %s: at %s the target is %s", phase, m.now, m.target)
					}
				})
				if !m.isNear(3*ms, c.rtt) {
					t.Errorf("phase %s: the target is %s", phase, m.target)
				}
			}
		})
	}
}

// At the edge of a frame, a few packets miss it. Some rounds then show the line exactly, and the others hold the old base.
func TestAnExactReadingConfirmsWhatACheckHasFound(t *testing.T) {
	wide := Range{Low: 40 * ms, High: 52500 * time.Microsecond}
	timing := tracker{profile: rangesProfile}
	for i, shown := range []Range{exactly(45 * ms), wide, wide, exactly(52 * ms), wide} {
		timing.add(readingOf(shown, timestamp(i+1)*timestamp(second)), 0)
	}
	timing.inDoubt = true
	p := prober{unchecked: true}
	samples := slices.Repeat([]Sample{{Least: wide.Low, Most: wide.High}}, 20)
	p.frames.observe(samples, 0, false)
	p.next(&timing, timing.history.newest().at, moveLimits{maxPing: 150 * ms, maxAdded: 150 * ms, gap: second / 80})
	p.observe(&timing, samples, nil)
	if timing.base != exactly(52*ms) {
		t.Errorf("the base is %v", timing.base)
	}
}

// A search has little room this near to max_ping, and each shift of a client's frames spoils one of its answers.
func TestClientsWithUnsteadyFramesAreLevelInAnEarlyLock(t *testing.T) {
	for seed := range uint64(150) {
		m := newWireMatch(seed, 10*ms, 40*ms, 98*ms)
		m.balancer.settings.MaxPing = 100 * ms
		for _, c := range m.clients {
			locked(c)
			c.nextSend = m.upTo(c.sendGap)
			c.jitter = 0
			c.wobble = 1200 * time.Microsecond
		}
		m.always = func() {
			if c := m.clients[m.now/second%3]; m.now/second%10 < 3 {
				c.nextSend += m.upTo(c.sendGap)
			}
		}
		m.run(16 * second)
		_ = m.balancer.Lock(0)
		for range 15 {
			_, holds := m.meanRTTs(second)
			for i, c := range m.clients {
				if (c.rtt + holds[i] - 98*ms).Abs() > 3*ms {
					t.Fatalf("seed %d: at %s the player at %s gets %s", seed, m.now, c.rtt, holds[i])
				}
			}
		}
	}
}

// A packet that is moved earlier has to wait for the other one, and so shows less than it should.
func TestClientsInStepAreLevelWhenTheServerSendsOtherPacketsToo(t *testing.T) {
	for name, c := range map[string]struct {
		game    game
		maxPing time.Duration
	}{
		"ranges, near max_ping":    {game{settings: onWire, serverRate: 20, prepare: locked}, 100 * ms},
		"ranges, at half the rate": {game{settings: onWire, serverRate: 20, prepare: sendsEvery(100 * ms)}, 100 * ms},
		"upper bounds":             {clientKinds["often in step"], 150 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(100) {
				if !staysLevel(c.game, seed, c.maxPing, true) && staysLevel(c.game, seed, c.maxPing, false) {
					t.Errorf("seed %d is level only without the other packets", seed)
				}
			}
		})
	}
}

// staysLevel reports whether players at 10, 40 and 98 ms stay within 3 ms, once they have been measured.
func staysLevel(g game, seed uint64, maxPing time.Duration, otherPackets bool) bool {
	m := g.start(seed, 10*ms, 40*ms, 98*ms)
	m.balancer.settings.MaxPing = maxPing
	for _, c := range m.clients {
		c.nextSend = m.upTo(100 * ms)
		c.otherBefore = ms + m.upTo(15*ms) // drawn either way, so that both matches are alike
		if !otherPackets {
			c.otherBefore = 0
		}
	}
	m.run(18 * second)
	level := true
	m.run(100*second, func() { level = level && m.isNear(3*ms, 98*ms) })
	return level
}

// The client's frames shift while a search gets no answers, and so the readings alone show the base.
func TestAFailedSearchKeepsWhatTheReadingsHaveShown(t *testing.T) {
	for seed := range uint64(20) {
		m := newWireMatch(seed, 40*ms)
		c := m.clients[0]
		locked(c)
		m.always = func() { c.order = Move{} }
		m.run(5 * second)
		for range 20 {
			c.nextSend += 2500 * time.Microsecond
			m.run(100 * ms)
		}
		m.run(second)
		m.run(30*second, func() {
			if c.Uncertainty > tolerance {
				t.Fatalf("seed %d, at %s: got %+v", seed, m.now, c.Decision)
			}
		})
	}
}

// For minutes, each reading's low end is a little above the last, and its high end says nothing.
func TestAClientWhoseFramesDriftVerySlowlyKeepsItsBase(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		m := newMatch(seed, 60)
		m.balancer.settings.Source = Wire
		c := m.joinExact(98 * ms)
		c.sendGap = m.frame + 300*time.Nanosecond
		c.nextSend = c.rtt/2 - 2*m.frame - m.upTo(3*ms) // packets just miss a frame, by less and less
		c.jitter = 0
		m.run(16 * second)
		m.run(5*time.Minute, func() {
			if (c.Base - c.rtt).Abs() > 3*ms {
				t.Fatalf("seed %d, at %s: got %+v", seed, m.now, c.Decision)
			}
		})
	}
}

func TestAnAbandonedSearchKeepsWhatItAndTheReadingsKnow(t *testing.T) {
	wide := Range{Low: 39 * ms, High: 43 * ms}
	narrow := Range{Low: 39 * ms, High: 41 * ms}
	for _, c := range []struct{ base, bracket Range }{{wide, narrow}, {narrow, wide}} {
		for _, expectsBase := range []bool{false, true} {
			timing := tracker{profile: rangesProfile}
			timing.add(readingOf(c.base, 1), 0)
			p := prober{search: &search{bracket: c.bracket, expectsBase: expectsBase}}
			p.abandon(&timing)
			if timing.base != narrow {
				t.Errorf("%+v: the base is %+v, want %+v", c, timing.base, narrow)
			}
		}
	}
}

// DarkPlaces drifts by half a frame in a third of a second, and then jumps back. A move for one packet comes too late.
func TestAClientWhoseFramesDriftAndJumpBackIsLevel(t *testing.T) {
	const (
		drift   = ms / 2
		packets = 18
	)
	for seed := range uint64(100) {
		m := game{serverRate: 60, prepare: sendsEvery(second/60 - drift)}.start(seed, 10*ms, 40*ms, 70*ms)
		m.sending = func(c *client, _ time.Duration) {
			if c.seq%packets == 0 {
				c.nextSend += packets * drift
			}
		}
		m.run(10 * second)
		if !m.isNear(3*ms, 70*ms) {
			least, most := m.trueRTTs()
			t.Errorf("seed %d: after 10 s they are at %s to %s", seed, least, most)
		}
	}
}
