package balancer

import (
	"testing"
	"time"
)

func TestALineThatImprovesByAnEarlierRaiseKeepsItsDelay(t *testing.T) {
	for name, c := range map[string]struct {
		near, pause time.Duration
	}{
		"a large delay, at once":      {near: 10 * ms, pause: 6 * second},
		"a small one, a minute later": {near: 60 * ms, pause: time.Minute},
		"a large one, a minute later": {near: 10 * ms, pause: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				m := newWireMatch(seed, c.near, 70*ms)
				near, far := m.clients[0], m.clients[1]
				m.run(30 * second)
				far.rtt += 4 * ms
				m.run(c.pause)
				near.rtt -= 4 * ms
				m.run(20*second, func() {
					if near.Reason == NotApplied || near.Added < 68*ms-c.near {
						t.Fatalf("seed %d: at %s they get %s, as %s", seed, m.now, near.Added, near.Reason)
					}
				})
				wantWithin(t, m, 3*ms, 74*ms)
			}
		})
	}
}

// A client in step leaves a range at first. If that is narrowed wrongly, the correction is a fall.
func TestAFallWithinTheFirstRangeIsNoSignOfAFault(t *testing.T) {
	between := func(low, high time.Duration) Player {
		player := manySamples(0, 0)
		for i := range player.Samples {
			player.Samples[i] = Sample{Least: low * ms, Most: high * ms}
		}
		return player
	}
	slowest := manySamples(1, 40)
	r := &room{Balancer: New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, Source: Wire})}
	r.play(2, between(10, 40), slowest)
	narrowed := between(33, 35)
	narrowed.Stamped = 6 * ms
	r.play(2, narrowed, slowest)
	corrected := between(28, 30)
	corrected.Stamped = 6 * ms
	wantPlan(t, r.play(10, corrected, slowest), "40, +11 equalized, +0 slowest")
}

func TestSmallChangesOfAnyLineNeverPassForADelayWithoutEffect(t *testing.T) {
	for _, g := range games {
		t.Run(g.source+", "+g.client, func(t *testing.T) {
			t.Parallel()
			m := g.start(1, 20*ms, 45*ms, 80*ms)
			m.always = func() {
				for _, c := range m.clients {
					if c.Reason == NotApplied {
						t.Fatalf("at %s the player at %s has %+v", m.now, c.rtt, c.Decision)
					}
				}
			}
			for range 10 {
				m.run(time.Minute)
				m.clients[2].rtt += 2*ms + m.upTo(4*ms)
				m.run(time.Minute)
				m.clients[0].rtt = 15*ms + m.upTo(10*ms)
			}
		})
	}
}
