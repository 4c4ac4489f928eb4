package balancer

import (
	"math/rand/v2"
	"slices"
	"time"
)

const frameAt60 = second / 60

type enetGame struct {
	name           string
	server, client enetLoop
}

var enetGames = []enetGame{
	{"Godot", enetLoop{frame: frameAt60, updateGap: frameAt60}, enetLoop{frame: frameAt60, updateGap: frameAt60}},
	{
		"Godot with a slower client",
		enetLoop{frame: frameAt60, updateGap: frameAt60},
		enetLoop{frame: frameAt60 * 1001 / 1000, updateGap: frameAt60 * 1001 / 1000},
	},
	{
		"Cube 2",
		enetLoop{frame: 5 * ms, updateGap: 33 * ms, wakes: true},
		enetLoop{frame: frameAt60, updateGap: 2 * frameAt60, wobble: 4 * ms}, // a real client's waits differ by 8 ms
	},
	{"SuperTuxKart", enetLoop{frame: 10 * ms, updateGap: 100 * ms, wakes: true}, enetLoop{frame: 10 * ms, wakes: true}},
}

// enetMatch goes a second at a time. It has no agent until it is given a balancer.
type enetMatch struct {
	game        enetGame
	random      *rand.Rand
	connections []*enetConnection
	balancer    *Balancer
	now         time.Duration
}

// start has players at about 12, 40 and 70 ms. They have played for a while, and get all their updates.
func (g enetGame) start(seed int) *enetMatch {
	m := &enetMatch{game: g, random: rand.New(rand.NewPCG(uint64(seed), 1))}
	m.join(8*ms+upTo(m.random, 8*ms), upTo(m.random, 5*second))
	m.join(32*ms+upTo(m.random, 16*ms), upTo(m.random, 5*second))
	m.join(62*ms+upTo(m.random, 16*ms), upTo(m.random, 5*second))
	m.run(20 * second)
	m.setThrottles(fullThrottle)
	return m
}

func (m *enetMatch) startAgent() {
	m.balancer = New(Settings{Source: Wire, MaxPing: 150 * ms, MaxAdded: 150 * ms})
}

func (m *enetMatch) setThrottles(level int) {
	for _, c := range m.connections {
		c.server.throttle.level = level
		c.client.throttle.level = level
	}
}

func (m *enetMatch) join(rtt, after time.Duration) {
	c := &enetConnection{random: m.random, rtt: rtt, openedAt: m.now + after, pings: map[enetPing]departure{}}
	c.server = c.newEnd(m.game.server)
	c.client = c.newEnd(m.game.client)
	c.jitter = ms/5 + c.upTo(c.upTo(2*ms))
	m.connections = append(m.connections, c)
}

func (m *enetMatch) run(d time.Duration) {
	for end := m.now + d; m.now < end; {
		m.now += second
		round := Round{Now: epoch.Add(m.now)}
		for slot, c := range m.connections {
			c.playUntil(m.now)
			round.Players = append(round.Players, Player{
				Slot: slot, Addr: address(slot), Stamped: c.Added, Gap: c.server.updateGap,
				Samples: c.takeSamples(m.now), UpperBoundsOnly: true, Rise: Rise{AfterSpike: true},
				Opened: epoch.Add(c.openedAt),
			})
		}
		if m.balancer == nil {
			continue
		}
		for i, d := range m.balancer.Step(round).Decisions {
			m.connections[i].Decision = d
			m.connections[i].order = d.Move
		}
	}
}

// spread is the highest true round trip less the lowest.
func (m *enetMatch) spread() time.Duration {
	var rtts []time.Duration
	for _, c := range m.connections {
		rtts = append(rtts, c.rtt+c.Added)
	}
	return slices.Max(rtts) - slices.Min(rtts)
}
