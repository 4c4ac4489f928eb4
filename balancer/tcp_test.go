package balancer

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// connection makes a round's samples as a TCP client would.
type connection struct {
	rtt     time.Duration
	certain bool
	rate    int
	answer  ackBehaviour
	// frame, if set, is the period of a client that acknowledges only when its game reads the socket, in step
	// with the server. Without our delay, a message would wait for phase.
	frame, phase time.Duration
}

// ackBehaviour returns how long a client waits before it acknowledges, and how it does.
type ackBehaviour func(*rand.Rand) (time.Duration, Ack)

func atOnce(*rand.Rand) (time.Duration, Ack)   { return 0, BareOfOne }
func byTimer(*rand.Rand) (time.Duration, Ack)  { return 40 * ms, BareOfOne }
func inPairs(*rand.Rand) (time.Duration, Ack)  { return 15 * ms, BareOfMany }
func withData(*rand.Rand) (time.Duration, Ack) { return 17 * ms, Carried }

// everySecond is how Windows acknowledges a game that sends many messages a second.
func everySecond(*rand.Rand) (time.Duration, Ack) { return 0, BareOfMany }

// untilFrame is how long a message waits for the client's next frame.
func (c *connection) untilFrame(delay time.Duration) time.Duration {
	if c.frame == 0 {
		return 0
	}
	return ((c.phase-delay)%c.frame + c.frame) % c.frame
}

func asLinux(rng *rand.Rand) (time.Duration, Ack) {
	switch rng.IntN(4) {
	case 0:
		return atOnce(rng)
	case 1, 2:
		return byTimer(rng)
	}
	return upTo(rng, 40*ms), Carried
}

type tcpMatch struct {
	*Balancer
	connections []*connection
	rng         *rand.Rand
	now         time.Time
	plan        Plan
	// queue, on a full link, is the most that a packet waits. One in 20 is then lost.
	queue time.Duration
}

func newTCPMatch(connections ...*connection) *tcpMatch {
	return &tcpMatch{
		Balancer:    New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, Source: Wire, Streams: true}),
		connections: connections,
		rng:         rand.New(rand.NewPCG(1, 2)),
		now:         time.Unix(1e9, 0),
		plan:        Plan{Decisions: make([]Decision, len(connections))},
	}
}

func (m *tcpMatch) run(seconds int) {
	for range seconds {
		m.now = m.now.Add(time.Second)
		round := Round{Now: m.now}
		for slot, c := range m.connections {
			p := Player{Slot: slot, Addr: address(slot), Stamped: m.plan.Decisions[slot].Added, Ping: Ping{At: m.now}}
			if c.certain {
				p.Certain = 10*ms + time.Duration(slot)*30*ms
			}
			for range c.rate {
				wait, ack := c.answer(m.rng)
				most := c.rtt + wait + c.untilFrame(p.Stamped) + upTo(m.rng, ms/2)
				if m.queue > 0 {
					most += m.queue/3 + upTo(m.rng, m.queue*2/3)
					if m.rng.IntN(20) == 0 {
						p.Resent++
					}
				}
				p.Samples = append(p.Samples, Sample{Least: most - time.Second/time.Duration(c.rate), Most: most, Ack: ack})
			}
			round.Players = append(round.Players, p)
		}
		m.plan = m.Step(round)
	}
}

func (m *tcpMatch) wantLevel(t *testing.T, target time.Duration) {
	t.Helper()
	for slot, c := range m.connections {
		if d := m.plan.Decisions[slot]; (c.rtt + d.Added - max(target, c.rtt)).Abs() > 2*ms {
			t.Fatalf("the connection at %s has %+v, want a target of %s", c.rtt, d, target)
		}
	}
}

// fourConnections are at 10, 40, 70 and 100 ms.
func fourConnections(certain bool, answers ...ackBehaviour) (connections []*connection) {
	for i := range 4 {
		rtt := 10*ms + time.Duration(i)*30*ms
		connections = append(connections, &connection{rtt: rtt, certain: certain, rate: 5, answer: answers[i%len(answers)]})
	}
	return connections
}

func TestDelayedAcknowledgementsSkewNothing(t *testing.T) {
	for name, connections := range map[string][]*connection{
		"each in its own way":         fourConnections(true, atOnce, inPairs, withData, byTimer),
		"the other way round":         fourConnections(true, byTimer, withData, inPairs, atOnce),
		"mixed":                       fourConnections(true, asLinux),
		"mixed, older than the agent": fourConnections(false, asLinux),
	} {
		t.Run(name, func(t *testing.T) {
			m := newTCPMatch(connections...)
			m.run(15)
			for range 300 {
				m.run(1)
				m.wantLevel(t, 100*ms)
			}
		})
	}
}

func TestAClientThatStopsAnsweringAtOnceEarlyOnIsNoSlower(t *testing.T) {
	m := newTCPMatch(fourConnections(true, atOnce)...)
	m.run(3)
	m.connections[3].answer = byTimer
	m.run(60)
	m.wantLevel(t, 100*ms)
}

func TestPromptPairsDoNotVouchForSingleMessages(t *testing.T) {
	m := newTCPMatch(fourConnections(true, everySecond)...)
	m.run(30)
	m.connections[3].answer = byTimer // the game has gone quiet
	m.run(60)
	m.wantLevel(t, 100*ms)
}

// OpenTTD's clients do this on Linux, for one message or for two.
func TestAWaitForTheClientsFrameIsNeverTakenForDistance(t *testing.T) {
	const (
		frame   = 30 * ms
		drift   = ms / 20 // in a second: clocks differ by up to 50 parts in a million
		seconds = 700     // so every phase occurs
	)
	for seed := range uint64(10) {
		m := newTCPMatch(fourConnections(true, atOnce, everySecond, everySecond, atOnce)...)
		m.rng = rand.New(rand.NewPCG(seed, 0))
		drifts := make([]time.Duration, len(m.connections))
		for i, c := range m.connections {
			c.rate = 16
			c.frame = frame
			c.phase = upTo(m.rng, frame)
			drifts[i] = upTo(m.rng, 2*drift) - drift
		}
		m.run(10)
		var checking int
		for range seconds {
			m.run(1)
			for i, c := range m.connections {
				c.phase += drifts[i]
				d := m.plan.Decisions[i]
				tooMuch := c.rtt + d.Added - 100*ms
				if (d.Base-c.rtt).Abs() > 2*ms || tooMuch.Abs() > 2*ms+checkShift {
					t.Fatalf("seed %d: the connection at %s has %+v", seed, c.rtt, d)
				}
				if tooMuch.Abs() > 2*ms {
					checking++
				}
			}
		}
		if share := float64(checking) / float64(seconds*len(m.connections)); share > 0.07 {
			t.Errorf("seed %d: checks take %.0f%% of the time", seed, 100*share)
		}
	}
}

func TestWithNothingCertainNobodyIsRaisedAboveTheSlowest(t *testing.T) {
	m := newTCPMatch(fourConnections(false, withData)...)
	m.run(60)
	for slot, c := range m.connections {
		if got := c.rtt + m.plan.Decisions[slot].Added; got > 100*ms {
			t.Errorf("the connection at %s is raised to %s", c.rtt, got)
		}
	}
}

func TestAConnectionsLineIsFollowed(t *testing.T) {
	for _, answer := range []ackBehaviour{atOnce, asLinux, everySecond} {
		m := newTCPMatch(fourConnections(true, answer)...)
		m.run(30)
		for _, rtt := range []time.Duration{120 * ms, 80 * ms, 140 * ms} {
			m.connections[3].rtt = rtt
			m.run(20)
			m.wantLevel(t, rtt)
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
			m := newTCPMatch(fourConnections(true, atOnce)...)
			m.connections[3].rate = 0
			m.run(10)
			for _, rate := range rates {
				m.connections[3].rate = rate
				m.run(1)
				m.wantLevel(t, 70*ms)
			}
			if got := m.plan.Decisions[3].Reason; got != Idle {
				t.Errorf("the reason is %s", got)
			}
		})
	}
}

func TestAPlayerWhoFallsIdleKeepsTheirDelayAndStopsSettingTheTarget(t *testing.T) {
	m := newTCPMatch(fourConnections(true, atOnce)...)
	m.run(15)
	m.connections[0].rate = 0
	m.connections[3].rate = 0
	m.run(6)
	m.wantLevel(t, 70*ms)
}

func TestAFullLinksQueueIsNotAddedTwice(t *testing.T) {
	m := newTCPMatch(fourConnections(true, atOnce, asLinux)...)
	for _, c := range m.connections {
		c.rate = 20
	}
	m.run(15)
	for _, queue := range []time.Duration{60 * ms, 0} {
		m.queue = queue
		for range 120 {
			m.run(1)
			m.wantLevel(t, 100*ms)
		}
	}
}

func TestConnectionsOpenedOnAFullLinkRaiseNoTarget(t *testing.T) {
	m := newTCPMatch(fourConnections(false, atOnce)...)
	for _, c := range m.connections {
		c.rate = 20
	}
	m.queue = 60 * ms
	for range 60 {
		m.run(1)
		m.wantLevel(t, 0)
	}
	m.queue = 0
	m.run(30)
	m.wantLevel(t, 100*ms)
}
