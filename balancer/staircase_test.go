package balancer

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestAReadingStandsForARange(t *testing.T) {
	ping := Ping{Step: 50*ms + 120*time.Microsecond, WholeFrames: true}
	for reading, want := range map[time.Duration]string{
		0: "0 0", 12: "0 15", 48: "0 50", 50: "0 50", 51: "50 54", 69: "50 72", 98: "50 100", 198: "150 200",
	} {
		r := ping.roundTripsOf(reading * ms)
		if got := fmt.Sprint(r.Low.Milliseconds(), r.High.Milliseconds()); got != want {
			t.Errorf("%d ms stands for %s, want %s", reading, got, want)
		}
	}
}

func TestRoundedPingsEndLevelAndNotAboveTheSlowest(t *testing.T) {
	for name, c := range map[string]struct {
		rtts    []time.Duration
		prepare func(*match)
	}{
		"tuned":             {[]time.Duration{10, 40, 70}, nil},
		"two read the same": {[]time.Duration{9, 36, 67}, nil},
		"all read the same": {[]time.Duration{55, 75, 95}, nil},
		"on the edges":      {[]time.Duration{1, 50, 100}, nil},
		"stock and tuned":   {[]time.Duration{10, 40, 70}, func(m *match) { stock(m.clients[0]); stock(m.clients[2]) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(20) {
				m := newMatch(seed, 20)
				for _, rtt := range c.rtts {
					m.join(rtt * ms)
				}
				if c.prepare != nil {
					c.prepare(m)
				}
				slowest := slices.Max(c.rtts) * ms
				m.run(settlingOnPing)
				m.run(time.Minute, func() {
					if least, most := m.trueRTTs(); most-least > 15*ms || most > slowest+5*ms {
						t.Fatalf("seed %d: at %s the true round trips are %s to %s", seed, m.now, least, most)
					}
				})
			}
		})
	}
}

// A third of the clients are stock ones, and a third of the matches are within 10 ms to begin with.
func TestRandomLinesNeverEndFurtherApart(t *testing.T) {
	t.Parallel()
	for seed := range uint64(240) {
		m := newMatch(seed, []int{20, 20, 20, 40}[seed%4])
		widest := []time.Duration{10 * ms, 50 * ms, 140 * ms}[seed%3]
		nearest := ms + m.upTo(140*ms-widest)
		for range 2 + m.rng.IntN(4) {
			c := m.joinExact(nearest + m.upTo(widest))
			c.jitter = m.upTo(3 * ms)
			if m.rng.IntN(3) == 0 {
				stock(c)
				c.snapGap = 50 * ms
			}
		}
		leastBefore, slowest := m.trueRTTs()
		m.run(settlingOnPing)
		if least, most := m.trueRTTs(); most-least > slowest-leastBefore || most > slowest+5*ms {
			t.Errorf("seed %d: lines of %s to %s end at %s to %s", seed, leastBefore, slowest, least, most)
		}
	}
}

func TestAChangingLineIsSeldomProbed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		m := newMatch(seed, 20, 10*ms, 70*ms)
		var probed, rounds int
		for i := range 60 {
			m.clients[1].rtt = time.Duration(70+50*(i%2)) * ms
			m.run(30*second, func() {
				rounds++
				if m.clients[1].Added > 0 {
					probed++
				}
			})
		}
		if probed == 0 || probed > rounds/5 {
			t.Errorf("seed %d: the slowest had a delay in %d of %d rounds", seed, probed, rounds)
		}
	}
}

func TestASpikeDuringTheSearchRaisesNobody(t *testing.T) {
	t.Parallel()
	for start := 6 * second; start < 40*second; start += second {
		m := newMatch(uint64(start), 20, 10*ms, 60*ms)
		m.run(start)
		m.clients[1].rtt += 40 * ms
		m.run(2 * second)
		m.clients[1].rtt -= 40 * ms
		m.run(settlingOnPing)
		wantLevel(t, m, 60*ms)
	}
}

func TestPlayersAtOneAddressAreProbedInTurn(t *testing.T) {
	for seed := range uint64(10) {
		m := newMatch(seed, 20, 10*ms, 72*ms, 80*ms)
		m.clients[2].addr = m.clients[1].addr
		m.run(2 * settlingOnPing)
		wantLevel(t, m, 80*ms)
	}
}

func TestAnExemptPlayerGetsNoProbeOfAnothers(t *testing.T) {
	rounded := func(p *Player) {
		p.Ping.Step = 50 * ms
		p.Ping.WholeFrames = true
	}
	players := []Player{with(player(0, 98), rounded), with(player(1, 98), rounded), with(player(2, 98), rounded)}
	players[1].Addr = players[0].Addr
	players[1].Exempt = true
	b := New(Settings{Source: Rcon, MaxPing: 150 * ms, MaxAdded: 150 * ms})
	wantPlan(t, repeat(b, 0, 2, Round{Players: players}), "50, +0 uncertain, +0 exempt, +25 measuring")
}

func TestAPingThatTurnsOutNotToBeRoundedNeedsOneStep(t *testing.T) {
	b := New(Settings{Source: Rcon, MaxPing: 150 * ms, MaxAdded: 150 * ms})
	lines := []time.Duration{15 * ms, 70 * ms}
	players := []Player{player(0, 0), player(1, 0)}
	var plan Plan
	for round := range time.Duration(8) {
		for i := range plan.Decisions {
			players[i].Stamped = plan.Decisions[i].Added
		}
		for i := range players {
			rtt := lines[i] + players[i].Stamped
			players[i].Ping = Ping{Valid: true, RTT: rtt, Window: second, Step: 50 * ms, Limit: second, WholeFrames: true}
		}
		plan = repeat(b, round*2*second, 1, Round{Players: players})
	}
	wantPlan(t, plan, "70, +55 equalized, +0 slowest")
}

// A probe adds up to a frame, also to the slowest player. Sparse samples can take some seconds to begin.
func TestANewcomerIsNotProbedWhileTheWireMayStillTimeThem(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	var firstProbe time.Duration
	for now := second; firstProbe == 0 && now < 30*second; now += second {
		ping := Ping{At: epoch.Add(now), Valid: true, RTT: 48 * ms, Step: 50 * ms, WholeFrames: true, Limit: second}
		players := []Player{{Slot: 0, Addr: address(0), Ping: ping}, {Slot: 1, Addr: address(1), Ping: ping}}
		if b.Step(Round{Now: epoch.Add(now), Players: players}).Decisions[0].Added > 0 {
			firstProbe = now
		}
	}
	if firstProbe < 8*second || firstProbe > 10*second {
		t.Errorf("the first probe comes after %s", firstProbe)
	}
}
