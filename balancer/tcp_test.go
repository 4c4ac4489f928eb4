package balancer

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// newTCPMatch has connections at 10, 40, 70 and 100 ms. Without certain, they are older than the agent.
func newTCPMatch(seed uint64, certain bool, answers ...ackBehaviour) *match {
	m := game{settings: onTCP, serverRate: 200}.start(seed)
	m.interval = second
	for i := range 4 {
		c := game{prepare: tcpClient(answers[i%len(answers)], 0)}.join(m, 10*ms+time.Duration(i)*30*ms)
		c.setRate(5)
		if !certain {
			c.certain = 0
		}
	}
	return m
}

// setRate takes messages a second.
func (c *client) setRate(rate int) {
	c.silent = rate == 0
	c.snapGap = second / time.Duration(max(1, rate))
	c.nextSnap = 0
}

// wantLevelAt allows for players above the target.
func (m *match) wantLevelAt(t *testing.T, target time.Duration) {
	t.Helper()
	for _, c := range m.clients {
		if (c.rtt + c.Added - max(target, c.rtt)).Abs() > 2*ms {
			t.Fatalf("at %s the connection at %s has %+v, want a target of %s", m.now, c.rtt, c.Decision, target)
		}
	}
}

func TestDelayedAcknowledgementsSkewNothing(t *testing.T) {
	for name, m := range map[string]*match{
		"each in its own way":         newTCPMatch(1, true, atOnce, inPairs, withData, byTimer),
		"the other way round":         newTCPMatch(1, true, byTimer, withData, inPairs, atOnce),
		"mixed":                       newTCPMatch(1, true, asLinux),
		"mixed, older than the agent": newTCPMatch(1, false, asLinux),
	} {
		t.Run(name, func(t *testing.T) {
			m.run(15 * second)
			for range 300 {
				m.run(second)
				m.wantLevelAt(t, 100*ms)
			}
		})
	}
}

func TestAClientThatStopsAnsweringAtOnceEarlyOnIsNoSlower(t *testing.T) {
	m := newTCPMatch(1, true, atOnce)
	m.run(3 * second)
	m.clients[3].answer = byTimer
	m.run(60 * second)
	m.wantLevelAt(t, 100*ms)
}

func TestPromptPairsDoNotVouchForSingleMessages(t *testing.T) {
	m := newTCPMatch(1, true, everySecond)
	m.run(30 * second)
	m.clients[3].answer = byTimer // the game has gone quiet
	m.run(60 * second)
	m.wantLevelAt(t, 100*ms)
}

// OpenTTD's clients do this on Linux, for one message or for two.
func TestAWaitForTheClientsFrameIsNeverTakenForDistance(t *testing.T) {
	const seconds = 700 // so every phase occurs
	for seed := range uint64(10) {
		m := newTCPMatch(seed, true, atOnce, everySecond, everySecond, atOnce)
		for _, c := range m.clients {
			c.snapGap = 60 * ms
			// Clocks differ by up to 50 parts in a million.
			c.sendGap = 30*ms - 1500*time.Nanosecond + m.upTo(3*time.Microsecond)
			c.nextSend = m.upTo(c.sendGap)
		}
		m.run(10 * second)
		for range seconds {
			m.run(second)
			for _, c := range m.clients {
				d := c.Decision
				tooMuch := c.rtt + d.Added - 100*ms
				if (d.Base-c.rtt).Abs() > 2*ms || tooMuch.Abs() > 2*ms {
					t.Fatalf("seed %d: the connection at %s has %+v", seed, c.rtt, d)
				}
			}
		}
	}
}

func TestWithNothingCertainNobodyIsRaisedAboveTheSlowest(t *testing.T) {
	m := newTCPMatch(1, false, withData)
	m.run(60 * second)
	for _, c := range m.clients {
		if got := c.rtt + c.Added; got > 100*ms {
			t.Errorf("the connection at %s is raised to %s", c.rtt, got)
		}
	}
}

func TestAConnectionsLineIsFollowed(t *testing.T) {
	for _, answer := range []ackBehaviour{atOnce, asLinux, everySecond} {
		m := newTCPMatch(1, true, answer)
		m.run(30 * second)
		for _, rtt := range []time.Duration{120 * ms, 80 * ms, 140 * ms} {
			m.clients[3].rtt = rtt
			m.run(20 * second)
			m.wantLevelAt(t, rtt)
		}
	}
}

func TestOnlyAConnectionThatIsPlayedOnSetsTheTarget(t *testing.T) {
	for name, rates := range map[string][]int{
		"a keep-alive":       slices.Repeat([]int{1}, 30),
		"just opened":        {20, 20, 20, 20},
		"a burst, then idle": {32, 32, 32, 0, 0, 1, 0, 0, 0, 0, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := newTCPMatch(1, true, atOnce)
			m.clients[3].setRate(0)
			m.run(10 * second)
			for _, rate := range rates {
				m.clients[3].setRate(rate)
				m.run(second)
				m.wantLevelAt(t, 70*ms)
			}
			if got := m.clients[3].Reason; got != Idle {
				t.Errorf("the reason is %s", got)
			}
		})
	}
}

func TestAPlayerWhoFallsIdleKeepsTheirDelayAndStopsSettingTheTarget(t *testing.T) {
	m := newTCPMatch(1, true, atOnce)
	m.run(15 * second)
	m.clients[0].setRate(0)
	m.clients[3].setRate(0)
	m.run(6 * second)
	m.wantLevelAt(t, 70*ms)
}

func TestAFullLinksQueueIsNotAddedTwice(t *testing.T) {
	m := newTCPMatch(1, true, atOnce, asLinux)
	for _, c := range m.clients {
		c.setRate(20)
	}
	m.run(15 * second)
	for _, queue := range []time.Duration{60 * ms, 0} {
		m.queue = queue
		for range 120 {
			m.run(second)
			m.wantLevelAt(t, 100*ms)
		}
	}
}

func TestConnectionsOpenedOnAFullLinkRaiseNoTarget(t *testing.T) {
	m := newTCPMatch(1, false, atOnce)
	for _, c := range m.clients {
		c.setRate(20)
	}
	m.queue = 60 * ms
	for range 60 {
		m.run(second)
		m.wantLevelAt(t, 0)
	}
	m.queue = 0
	m.run(30 * second)
	m.wantLevelAt(t, 100*ms)
}

// The samples are those of a client at 100 ms that sends 8 messages a second, from a machine that stalls.
func TestASilenceDoesNotLowerTheMeanOfAVaryingConnection(t *testing.T) {
	const rtt = 100 * ms
	b := New(onTCP)
	p := &playerState{timing: tracker{profile: tcpProfile}}
	p.timing.setBase(exactly(rtt))
	carried := Sample{Most: 125 * ms, Ack: Carried}
	first := Sample{Least: -16 * second, Most: 125 * ms, Ack: Carried}
	b.estimator.trackSamples(p, []Sample{first, carried, carried}, 0, 0)
	for range historyLength {
		stalled := Sample{Least: 130 * ms, Most: 160 * ms, Ack: Carried}
		b.estimator.trackSamples(p, append(slices.Repeat([]Sample{carried}, 7), stalled), 0, 0)
		if base := p.timing.estimate().base; base < rtt || base > rtt+5*ms {
			t.Fatalf("the base is %s", base)
		}
	}
	if !p.timing.mean.varying {
		t.Error("the line does not count as varying")
	}
}

func waiting(wait time.Duration) ackBehaviour {
	return func(*rand.Rand) (time.Duration, Ack) { return wait, BareOfOne }
}

// The client's wait grows, which puts its base in doubt.
func TestASearchWithoutAnswersDoesNotLowerTheTarget(t *testing.T) {
	m := newTCPMatch(1, true, atOnce)
	m.run(30 * second)
	slowest := m.clients[3]
	slowest.answer = waiting(4 * ms)
	m.run(time.Minute, func() {
		slowest.order = Move{}
		if m.target < 98*ms {
			t.Fatalf("at %s the target is %s, and the slowest has %+v", m.now, m.target, slowest.Decision)
		}
	})
}

// Each round's first packet is of the same kind here, and for one of the two starts it gets no answer.
func TestClientsThatAcknowledgeEverySecondSegmentAreFollowed(t *testing.T) {
	for start := range 2 {
		m := newTCPMatch(1, true, atOnce)
		for _, c := range m.clients {
			c.setRate(40)
			c.onlyPairs = true
			c.seq = start
		}
		m.run(30 * second)
		m.clients[3].rtt += 15 * ms
		m.run(20 * second)
		m.wantLevelAt(t, 115*ms)
	}
}
