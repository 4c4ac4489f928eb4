package balancer

import (
	"fmt"
	"testing"
	"time"

	"evenping/test/trace"
)

type varyingLine struct {
	line trace.Line
	// mean is about its mean round trip. Packets stay in order, which makes that longer than the distribution's.
	mean time.Duration
	// missedMinutes is the share of minutes that chance takes beyond the limit, if that is more than a tenth.
	missedMinutes float64
}

var varyingLines = map[string]varyingLine{
	"25 ms each second": {line: trace.Redrawn(25*ms, second), mean: 25 * ms, missedMinutes: 0.15},
	// The mean of its 60 draws in a minute has a standard deviation of 8 ms, and the limit is 6.
	"60 ms each second":     {line: trace.Redrawn(60*ms, second), mean: 60 * ms, missedMinutes: 0.3},
	"25 ms each 0.2 s":      {line: trace.Redrawn(25*ms, second/5), mean: 27 * ms},
	"60 ms each 0.2 s":      {line: trace.Redrawn(60*ms, second/5), mean: 65 * ms},
	"25 ms for each packet": {line: trace.Redrawn(25*ms, ms), mean: 30 * ms},
	"60 ms for each packet": {line: trace.Redrawn(60*ms, ms), mean: 85 * ms},
}

// areLevel allows 5 ms, or a tenth of the last player's mean.
func areLevel(rtts []Range) bool {
	shared := rtts[0]
	for _, rtt := range rtts {
		shared = shared.intersect(rtt)
	}
	return -shared.width() <= max(5*ms, rtts[len(rtts)-1].High/10)
}

// varyingMatch has a near player, a middle one and the slowest. The line is the slowest's, or else the middle one's.
func varyingMatch(seed uint64, l varyingLine, slowest bool) *match {
	m := newWireMatch(seed, l.mean/5, ms, l.mean+35*ms)
	varying := m.clients[1]
	if slowest {
		m = newWireMatch(seed, l.mean/5, l.mean/2, ms)
		varying = m.clients[2]
	}
	varying.varying = l.line(varying.noise)
	if seed%2 == 1 {
		stock(varying)
	}
	return m
}

func TestAVaryingLineIsLevelledOnItsMean(t *testing.T) {
	const seeds = 20
	for name, l := range varyingLines {
		for role, slowest := range map[string]bool{"the slowest": true, "in the middle": false} {
			t.Run(name+", "+role, func(t *testing.T) {
				t.Parallel()
				var misses int
				for seed := range uint64(seeds) {
					m := varyingMatch(seed, l, slowest)
					m.run(40 * second)
					rtts, delays := m.meanRTTs(time.Minute)
					if !areLevel(rtts) {
						misses++
					}
					if delays[2] >= 2*ms {
						t.Errorf("seed %d: the slowest got %s on average", seed, delays[2])
					}

					rtts, _ = m.meanRTTs(4 * time.Minute)
					if !areLevel(rtts) {
						t.Errorf("seed %d: the means of four minutes are %v", seed, rtts)
					}
				}
				t.Logf("%d of %d minutes were not level", misses, seeds)
				if float64(misses) > max(0.1, l.missedMinutes)*seeds {
					t.Errorf("want at most %.0f%% of them", 100*max(0.1, l.missedMinutes))
				}
			})
		}
	}
}

// dynamicMatch is the paper's: two players are near, and the other two's round trips are drawn again each second.
func dynamicMatch(seed uint64, mean time.Duration) *match {
	m := newWireMatch(seed, ms, ms, ms, ms)
	for _, c := range m.clients[2:] {
		c.varying = trace.Redrawn(mean, second)(c.noise)
	}
	return m
}

func TestTwoVaryingLinesAreLevelledWithoutChasingThem(t *testing.T) {
	for _, mean := range []time.Duration{100 * ms, 200 * ms, 400 * ms} {
		t.Run(mean.String(), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(10) {
				m := dynamicMatch(seed, mean)
				m.balancer.settings.MaxPing = 600 * ms
				m.balancer.settings.MaxAdded = 600 * ms
				m.run(20 * second)
				rtts, delays := m.meanRTTs(580 * second)
				far := Range{Low: (rtts[2].Low + rtts[3].Low) / 2, High: (rtts[2].High + rtts[3].High) / 2}
				added := (delays[2] + delays[3]) / 2
				if far.distance(rtts[0]) > mean/10 || added > mean/50 || m.clients[0].changes > 100 {
					t.Errorf("seed %d: means of %v with delays of %v, after %d changes",
						seed, rtts, delays, m.clients[0].changes)
				}
			}
		})
	}
}

// A mean without its slowest tenth would be a sixth lower here, and that decides fights.
func TestSlowSecondsCountInFullWhereverTheyFallInARound(t *testing.T) {
	const mean = 100 * ms
	for offset := time.Duration(0); offset < second; offset += second / 5 {
		var near, far average
		for seed := range uint64(20) {
			m := dynamicMatch(seed, mean)
			for _, c := range m.clients[2:] {
				c.varying.Offset = offset
			}
			m.run(40 * second)
			m.meanRTTs(time.Minute) // its ranges would admit the trimmed mean, so only the recorded round trips are used
			near.add(meanOf(m.clients[0].roundTrips))
			far.add(meanOf(m.clients[2].roundTrips))
			far.add(meanOf(m.clients[3].roundTrips))
		}
		if (near.mean() - far.mean()).Abs() > mean/20 {
			t.Errorf("offset %s: the near player's mean is %s, and the far ones' %s", offset, near.mean(), far.mean())
		}
	}
}

func TestASpikeOnAVaryingLineMovesNobody(t *testing.T) {
	onWiFi := func(m *match) { m.clients[2].varying = trace.PoorWiFi(m.clients[2].noise) }
	forWireSeeds(t, onWiFi, func(t *testing.T, m *match) {
		m.run(time.Minute)
		m.clients[2].rtt += 400 * ms
		m.run(2 * second)
		m.clients[2].rtt -= 400 * ms
		m.run(30*second, func() {
			if m.target > 85*ms {
				t.Fatalf("at %s the target is %s", m.now, m.target)
			}
		})
	})
}

func TestAVaryingLineIsFollowedWhenItChangesForGood(t *testing.T) {
	for name, change := range map[string]func(*client){
		"it slows":   func(c *client) { c.rtt += 50 * ms },
		"it settles": func(c *client) { c.varying = nil },
	} {
		t.Run(name, func(t *testing.T) {
			varying := func(m *match) { m.clients[2].varying = trace.Redrawn(25*ms, second/5)(m.clients[2].noise) }
			forWireSeeds(t, varying, func(t *testing.T, m *match) {
				m.run(time.Minute)
				change(m.clients[2])
				m.run(25 * second)
				rtts, _ := m.meanRTTs(20 * second)
				if !areLevel(rtts) {
					t.Errorf("the means are %v", rtts)
				}
				if got, want := m.balancer.Quality(2).Varying, m.clients[2].varying != nil; got != want {
					t.Errorf("the line counts as varying: %t", got)
				}
			})
		})
	}
}

func TestAVaryingLineDoesNotWindUpWhenTheDelayIsNotApplied(t *testing.T) {
	prepare := func(m *match) {
		m.broken = true
		m.clients[0].varying = trace.Redrawn(25*ms, second/5)(m.clients[0].noise)
	}
	forWireSeeds(t, prepare, func(t *testing.T, m *match) {
		m.run(90*second, func() {
			if m.clients[0].Added > 63*ms {
				t.Fatalf("at %s the delay is %s", m.now, m.clients[0].Added)
			}
		})
	})
}

func TestJitterIsTheStandardDeviationOfTheRoundTrip(t *testing.T) {
	for name, c := range map[string]struct {
		prepare     func(*client)
		least, most time.Duration
	}{
		"steady":          {func(*client) {}, 0, ms},
		"steady, stock":   {stock, 0, ms},
		"steady, in step": {locked, 0, ms},
		"steady, lossy":   {func(c *client) { c.loss = 0.02 }, 0, 7 * ms},
		// Each way is uniform over 12 ms, which makes 4.9 ms in all.
		"uniform":        {func(c *client) { c.jitter = 12 * ms }, 3500 * time.Microsecond, 6500 * time.Microsecond},
		"uniform, stock": {func(c *client) { stock(c); c.jitter = 12 * ms }, 3500 * time.Microsecond, 7 * ms},
		"exponential":    {func(c *client) { c.varying = trace.Redrawn(25*ms, second/5)(c.noise) }, 15 * ms, 35 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			forWireSeeds(t, func(m *match) { c.prepare(m.clients[2]) }, func(t *testing.T, m *match) {
				m.run(42 * second)
				if q := m.balancer.Quality(2); !q.HasJitter || q.Jitter < c.least || q.Jitter > c.most {
					t.Errorf("got %+v, want %s to %s", q, c.least, c.most)
				}
			})
		})
	}
}

func TestLossIsThatOfTheLastHalfMinute(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	lose := func(lost int) Round {
		return Round{Players: []Player{{Addr: address(0), Packets: 50, Lost: lost}, {Slot: 1, Addr: address(1)}}}
	}
	repeat(b, 0, 30, lose(2))
	if q := b.Quality(0); !q.HasLoss || q.Loss != 0.04 || b.Quality(1).HasLoss {
		t.Errorf("got %+v and %+v, want 4%% and nothing", q, b.Quality(1))
	}
	repeat(b, time.Minute, 30, lose(0))
	if q := b.Quality(0); !q.HasLoss || q.Loss != 0 {
		t.Errorf("later, got %+v", q)
	}
}

// With -lines, this plays recorded lines in place of the generated ones.
func TestRealLinesAreLevelInNineMinutesOfTen(t *testing.T) {
	const seeds, minutes = 10, 6
	for _, cond := range playedConditions(t) {
		if cond.line == nil || cond.name == "random" {
			continue
		}
		for _, locked := range []bool{false, true} {
			t.Run(fmt.Sprint(cond.name, ", locked ", locked), func(t *testing.T) {
				t.Parallel()
				var missed [2]int // as the slowest, and not
				var added average
				for seed := range uint64(2 * seeds) {
					m, subject, _ := games[seed/2%2].startOn(cond, seed)
					m.run(time.Minute + m.upTo(time.Minute))
					if locked {
						_ = m.balancer.Lock(0)
					}
					m.clients[2].holds = average{}
					for range minutes {
						if m.spreadOfAMinute() > 3*ms {
							missed[seed%2]++
						}
					}
					if subject == m.clients[2] {
						added.add(subject.holds.mean())
					}
				}
				t.Logf("of %d minutes, %d were not level as the slowest and %d otherwise; the slowest got %s",
					seeds*minutes, missed[0], missed[1], added.mean())
				if 10*max(missed[0], missed[1]) > seeds*minutes || added.mean() >= 2*ms {
					t.Error("want at most a tenth, and under 2 ms")
				}
			})
		}
	}
}

func TestAMapChangeIsNoJitter(t *testing.T) {
	forWireSeeds(t, nil, func(t *testing.T, m *match) {
		for _, c := range m.clients {
			c.nextSend = m.now + 300*ms + m.upTo(600*ms) // the client loads, and reads nothing
		}
		m.run(30*second, func() {
			if q := m.balancer.Quality(0); q.Jitter > 2*ms {
				t.Fatalf("at %s the jitter is %s", m.now, q.Jitter)
			}
		})
	})
}

func TestUpperBoundsHaveAJitterToo(t *testing.T) {
	for jitter, want := range map[time.Duration]Range{0: {0, ms / 10}, 12 * ms: {3 * ms, 7 * ms}} {
		m := game{settings: onWire, serverRate: 20, prepare: asked(500*ms, 0, 0)}.start(1, 40*ms)
		m.clients[0].jitter = jitter
		m.run(time.Minute)
		if q := m.balancer.Quality(0); !q.HasJitter || !want.contains(exactly(q.Jitter)) {
			t.Errorf("got %+v, want %v", q, want)
		}
	}
}

func TestALineThatChangesAndChangesBackDoesNotVary(t *testing.T) {
	forWireSeeds(t, nil, func(t *testing.T, m *match) {
		m.always = func() {
			if m.balancer.Quality(1).Varying {
				t.Fatalf("at %s it counts as varying", m.now)
			}
		}
		for _, change := range []time.Duration{40 * ms, -40 * ms} {
			m.clients[1].rtt += change
			m.run(10 * second)
		}
	})
}
