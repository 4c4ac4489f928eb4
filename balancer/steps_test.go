package balancer

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"evenping/test/trace"
)

func TestAFewPacketsThatMissAFrameDoNotPutTheReadingAtThatFrame(t *testing.T) {
	// A client at 30 Hz meets a server at 20 Hz in two ways. The line is at 45 ms, and at 52 for four packets.
	samples := slices.Concat(
		slices.Repeat([]Sample{{Least: 34 * ms, Most: 67 * ms}}, 10),
		slices.Repeat([]Sample{{Least: 17 * ms, Most: 50 * ms}}, 6),
		slices.Repeat([]Sample{{Least: 51 * ms, Most: 84 * ms}}, 4),
	)
	if got := readRanges(samples); !got.contains(exactly(45 * ms)) {
		t.Errorf("got %v", got)
	}
}

func TestRoundsThatMayBeOneChangeDoNotMakeALineUnsteady(t *testing.T) {
	for rounds, want := range map[string]bool{".......xxxxx": false, ".x.x..xx..x.": true} {
		var h history
		for i, round := range rounds {
			r := reading{at: timestamp(i + 1)}
			if round == 'x' {
				r.scatter = toMicros(5 * ms)
			}
			h = append(h, r)
		}
		var f meanFilter
		f.noteScatter(h)
		if got := f.unsteadyAt != never; got != want {
			t.Errorf("after %s it counts as unsteady: %t", rounds, got)
		}
	}
}

// The goal is nine minutes in ten. The better lines are held to what they reach.
func TestAClientInStepIsLevelledOnARealLine(t *testing.T) {
	const seeds, minutes = 30, 10
	for _, c := range []struct {
		name        string
		line        trace.Line
		hertz       time.Duration
		mostPercent int
	}{
		{"poor Wi-Fi", trace.PoorWiFi, 30, 10},
		{"poor Wi-Fi", trace.PoorWiFi, 60, 10},
		{"cloud gaming", trace.CloudGaming, 30, 3},
		{"Starlink", trace.Starlink, 30, 4},
	} {
		t.Run(fmt.Sprintf("%s, %d Hz", c.name, c.hertz), func(t *testing.T) {
			t.Parallel()
			g := game{serverRate: 20, prepare: sendsEvery(second / c.hertz)}
			var missed int
			var offset average
			for seed := range uint64(seeds) {
				m, subject, _ := g.startOn(condition{line: c.line}, seed)
				m.run(time.Minute)
				for range minutes {
					if m.spreadOfAMinute() > 3*ms {
						missed++
					}
					offset.add(trace.TrimmedMean(subject.roundTrips) - trace.TrimmedMean(m.clients[0].roundTrips))
				}
			}
			t.Logf("%d of %d minutes were not level, and the line's player was %s above the nearest",
				missed, seeds*minutes, offset.mean())
			if 100*missed > c.mostPercent*seeds*minutes || offset.mean().Abs() > ms {
				t.Errorf("want at most %d%%, and 1 ms", c.mostPercent)
			}
		})
	}
}

func TestALockGivesTheSlowestLittleDelayOnPoorWiFi(t *testing.T) {
	t.Parallel()
	g := game{serverRate: 20, prepare: sendsEvery(second / 30)}
	var added average
	for seed := range uint64(30) {
		m, slowest, _ := g.startOn(condition{line: trace.PoorWiFi}, 2*seed)
		m.run(time.Minute + m.upTo(time.Minute))
		if err := m.balancer.Lock(0); err != nil {
			t.Fatal(err)
		}
		_, delays := m.meanRTTs(10 * time.Minute)
		added.add(delays[slices.Index(m.clients, slowest)])
	}
	t.Logf("the slowest got %s", added.mean())
	if added.mean() >= 2*ms {
		t.Error("want under 2 ms")
	}
}

func TestStepsKeepAPlayerLevelOnceTheirLineIsSteadyAgain(t *testing.T) {
	for seed := range uint64(20) {
		m := game{serverRate: 20, prepare: locked}.start(seed, 10*ms, 40*ms, 70*ms)
		c := m.clients[1]
		m.run(30 * second)
		for range 3 {
			c.rtt += 60 * ms
			m.run(2 * second)
			c.rtt -= 60 * ms
			m.run(2 * second)
		}
		m.run(40 * second)
		c.holds = average{}
		m.run(5*time.Minute, func() {
			if rtt := c.rtt + c.holds.mean(); (rtt - m.target).Abs() > 3*ms {
				t.Fatalf("seed %d: at %s the player has %s, and the target is %s", seed, m.now, rtt, m.target)
			}
			c.holds = average{}
		})
	}
}

func TestTheSlowestsStepsLeaveTheOthersDelaysAtRest(t *testing.T) {
	for seed := range uint64(10) {
		m := game{serverRate: 20, prepare: sendsEvery(second / 30)}.start(seed, 10*ms, 70*ms)
		m.run(time.Minute)
		m.balancer.players[1].timing.mean.unsteadyAt = m.balancer.now
		changes := m.clients[0].changes
		moved := m.clients[1].moved
		m.run(3 * time.Minute)
		if changes = m.clients[0].changes - changes; changes > 10 {
			t.Errorf("seed %d: the delay changed %d times, while %d packets were moved", seed, changes, m.clients[1].moved-moved)
		}
	}
}

func TestALockDoesNotKeepABaseThatStepsHaveBroughtDown(t *testing.T) {
	for seed := range uint64(10) {
		m := game{serverRate: 20, prepare: sendsEvery(second / 30)}.start(seed, 10*ms, 78*ms)
		m.run(40 * second)
		m.balancer.players[1].timing.mean.unsteadyAt = m.balancer.now
		m.clients[1].rtt = 70 * ms
		m.run(30 * second)
		if target, err := m.balancer.PolicyTarget(); err != nil || (target-70*ms).Abs() > 3*ms {
			t.Errorf("seed %d: a lock would take %s, %v", seed, target, err)
		}
	}
}
