package balancer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// frameClient acknowledges a packet in the first frame after it has arrived.
type frameClient struct {
	rtt, jitter time.Duration
	// The server asks every askGap. The client's frames come every frame from phase on, or it answers at once.
	askGap, frame, phase time.Duration
	// wobble is how late a frame can be.
	wobble time.Duration

	nextAsk, added time.Duration
	// notHeld says that packets are stamped with the delay, and leave without it.
	notHeld bool
}

// frameMatch gives a balancer samples that have only an upper bound.
type frameMatch struct {
	balancer *Balancer
	rng      *rand.Rand
	now      time.Duration
	clients  []*frameClient
	plan     Plan
}

type clientKind struct{ askGap, frame, jitter, wobble time.Duration }

var clientKinds = map[string]clientKind{
	"at once, often":              {askGap: 25 * ms, jitter: ms},
	"twice a second":              {askGap: 500 * ms, frame: 16667*time.Microsecond + 3*ms, jitter: ms},
	"twice a second in step":      {askGap: 500 * ms, frame: 10 * ms},
	"once a second in step":       {askGap: second, frame: 20 * ms},
	"often in step":               {askGap: 40 * ms, frame: 20 * ms, jitter: ms},
	"in step, with uneven frames": {askGap: 40 * ms, frame: 20 * ms, wobble: 8 * ms},
	"slowly drifting":             {askGap: 500 * ms, frame: 16660 * time.Microsecond},
}

func newFrameMatch(seed uint64, kind clientKind, rtts ...time.Duration) *frameMatch {
	m := &frameMatch{
		balancer: New(Settings{Source: Wire, MaxPing: 150 * ms, MaxAdded: 150 * ms}),
		rng:      rand.New(rand.NewPCG(seed, 13)),
	}
	for _, rtt := range rtts {
		m.clients = append(m.clients, &frameClient{
			rtt: rtt, jitter: kind.jitter, askGap: kind.askGap,
			frame: kind.frame, phase: upTo(m.rng, kind.frame), wobble: kind.wobble,
		})
	}
	return m
}

// forEachClientKind gives the scenario players at 10, 40 and 70 ms, who have played for 25 s.
func forEachClientKind(t *testing.T, scenario func(*testing.T, *frameMatch)) {
	t.Parallel()
	for name, kind := range clientKinds {
		for seed := range uint64(20) {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				m := newFrameMatch(seed, kind, 10*ms, 40*ms, 70*ms)
				m.run(25*second, nil)
				scenario(t, m)
			})
		}
	}
}

func (m *frameMatch) run(d time.Duration, each func()) {
	for end := m.now + d; m.now < end; {
		m.now += second
		round := Round{Now: epoch.Add(m.now)}
		for slot, c := range m.clients {
			round.Players = append(round.Players, Player{
				Slot: slot, Addr: address(slot), Stamped: c.added, Samples: m.samples(c), UpperBoundsOnly: true,
			})
		}
		m.plan = m.balancer.Step(round)
		for i, d := range m.plan.Decisions {
			m.clients[i].added = d.Added
		}
		if each != nil {
			each()
		}
	}
}

func (m *frameMatch) samples(c *frameClient) (samples []Sample) {
	for ; c.nextAsk < m.now; c.nextAsk += c.askGap {
		departure := c.nextAsk + c.added
		answer := departure + c.rtt + upTo(m.rng, c.jitter)
		if c.notHeld {
			answer -= c.added
		}
		if c.frame > 0 {
			answer += ((c.phase+upTo(m.rng, c.wobble)-answer)%c.frame + c.frame) % c.frame
		}
		samples = append(samples, Sample{Most: answer - departure})
	}
	return samples
}

func (m *frameMatch) wantWithin(t *testing.T, limit, want time.Duration) {
	t.Helper()
	for i, c := range m.clients {
		if got := c.rtt + c.added; (got - want).Abs() > limit {
			t.Fatalf("after %s player %d is at %s, want %s: %+v", m.now, i, got, want, m.plan)
		}
	}
}

// awaitWithin runs until everyone is near the wanted round trip, or the time is over.
func (m *frameMatch) awaitWithin(t *testing.T, timeout, limit, want time.Duration) {
	t.Helper()
	isFar := func(c *frameClient) bool { return (c.rtt + c.added - want).Abs() > limit }
	for end := m.now + timeout; m.now < end && slices.ContainsFunc(m.clients, isFar); {
		m.run(second, nil)
	}
	m.wantWithin(t, limit, want)
}

func TestUpperBoundsAloneAreLevelAndStayLevel(t *testing.T) {
	forEachClientKind(t, func(t *testing.T, m *frameMatch) {
		m.run(5*second, nil)
		m.wantWithin(t, 4*ms, 70*ms)
		var unlevel int
		m.run(10*time.Minute, func() {
			for _, c := range m.clients {
				excess := c.rtt + c.added - 70*ms
				if excess > 30*ms {
					t.Fatalf("after %s a sweep adds %s", m.now, excess)
				}
				if excess.Abs() > 4*ms {
					unlevel++
				}
			}
		})
		if unlevel > 3*600/10 {
			t.Errorf("players are not level for %d of 3 times 600 s", unlevel)
		}
	})
}

func TestUpperBoundsFollowALastingChange(t *testing.T) {
	forEachClientKind(t, func(t *testing.T, m *frameMatch) {
		m.clients[1].rtt = 100 * ms
		m.awaitWithin(t, 30*second, 4*ms, 100*ms)
		m.clients[1].rtt = 40 * ms
		m.awaitWithin(t, 25*second, 4*ms, 70*ms)
	})
}

func TestASweepFindsAWaitOf50Milliseconds(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		m := newFrameMatch(seed, clientKind{askGap: 50 * ms, frame: 50 * ms}, 10*ms, 40*ms, 70*ms)
		m.run(time.Minute, nil)
		m.run(time.Minute, func() { m.wantWithin(t, 3*ms, 70*ms) })
	}
}

func TestOneFalseSampleOrASpikeMovesNobody(t *testing.T) {
	t.Parallel()
	for _, change := range []struct{ by, lasts time.Duration }{
		{-35 * ms, second}, {-60 * ms, second}, {80 * ms, 3 * second},
	} {
		m := newFrameMatch(1, clientKinds["at once, often"], 10*ms, 40*ms, 70*ms)
		m.run(15*second, nil)
		m.clients[1].rtt += change.by
		m.run(change.lasts, nil)
		m.clients[1].rtt -= change.by
		m.run(15*second, func() { m.wantWithin(t, ms, 70*ms) })
	}
}

func TestUpperBoundsDoNotWindUpWhenTheDelayIsNotApplied(t *testing.T) {
	t.Parallel()
	for name, kind := range clientKinds {
		m := newFrameMatch(1, kind, 40*ms, 70*ms)
		m.clients[0].notHeld = true
		m.run(time.Minute, nil)
		if d := m.plan.Decisions[0]; d.Reason != NotApplied || d.Added > 35*ms {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}

func TestEchoesNeedNoSweepAndASilentPlayerLosesTheirDelay(t *testing.T) {
	t.Parallel()
	m := newFrameMatch(1, clientKind{askGap: second}, 10*ms, 70*ms)
	m.balancer.settings.Source = ICMP
	m.run(firstFloorRounds*second, nil)
	m.run(time.Minute, func() { m.wantWithin(t, 0, 70*ms) })

	m.clients[1].rtt = 90 * ms
	m.run(lastingWindows*second, nil)
	m.wantWithin(t, 0, 90*ms)

	m.clients[0].nextAsk = time.Hour
	m.run(estimateLifetime+second, nil)
	if d := m.plan.Decisions; d[0].Reason != Measuring || d[0].Added != 0 || d[1].Source != ICMP {
		t.Errorf("got %+v", d)
	}
}
