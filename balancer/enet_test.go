package balancer

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"
)

var enetRuns = flag.Int("enet-runs", 50, "how often each game on ENet plays each case")

// enetMisses counts the players who miss each goal, and those who fall below 80% in a window.
type enetMisses struct {
	players, inAWindow, deep, from15s, afterALoss int
}

func (m *enetMisses) add(other enetMisses) {
	m.players += other.players
	m.inAWindow += other.inAWindow
	m.deep += other.deep
	m.from15s += other.from15s
	m.afterALoss += other.afterALoss
}

func (m *enetMisses) exceeds(most enetMisses) bool {
	isMore := func(misses, limit int) bool { return misses*most.players > limit*m.players }
	return isMore(m.inAWindow, most.inAWindow) || isMore(m.deep, most.deep) ||
		isMore(m.from15s, most.from15s) || isMore(m.afterALoss, most.afterALoss)
}

// percentages are those of the players who do not miss.
func (m *enetMisses) percentages() string {
	kept := func(misses int) float64 { return 100 - 100*float64(misses)/float64(m.players) }
	return fmt.Sprintf("%.0f, %.0f, %.0f, %.0f", kept(m.inAWindow), kept(m.deep), kept(m.from15s), kept(m.afterALoss))
}

// judge plays on from the cause of a rise.
func (m *enetMisses) judge(match *enetMatch, players []*enetConnection) {
	cause := match.now
	match.run(45 * second)
	match.setThrottles(fullThrottle - 4) // what two late answers cost
	match.run(16 * second)

	count := func(misses *int, isMiss bool) {
		if isMiss {
			*misses++
		}
	}
	for _, c := range players {
		lowest := 1.0
		for from := cause; from <= cause+40*second; from += second / 4 {
			lowest = min(lowest, c.kept(from, from+3*second))
		}
		m.players++
		count(&m.inAWindow, lowest < 0.90)
		count(&m.deep, lowest < 0.80)
		count(&m.from15s, c.kept(cause+15*second, cause+27*second) < 0.97)
		count(&m.afterALoss, c.kept(cause+50*second, cause+60*second) < 0.97)
	}
}

func aSlowerPlayerJoins(m *enetMatch) {
	m.startAgent()
	m.run(time.Minute)
	m.join(100*ms, 0)
}

// The goals are for every rise, and some runs miss them. These limits keep that as rare as it is.
func TestENetKeepsItsUpdatesThroughMostRises(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name  string
		cause func(*enetMatch)
		// The players from first up to end are judged.
		first, end int
		most       enetMisses
	}{
		{"no agent", func(*enetMatch) {}, 0, 3, enetMisses{100, 3, 1, 1, 25}},
		{"the agent starts, nearer players", (*enetMatch).startAgent, 0, 2, enetMisses{100, 16, 2, 3, 10}},
		{"the agent starts, the slowest", (*enetMatch).startAgent, 2, 3, enetMisses{100, 7, 2, 6, 25}},
		{"a slower player joins, the delayed", aSlowerPlayerJoins, 0, 2, enetMisses{100, 4, 1, 4, 10}},
		{"a slower player joins, the undelayed", aSlowerPlayerJoins, 2, 3, enetMisses{100, 14, 4, 16, 10}},
	} {
		var all enetMisses
		for _, game := range enetGames {
			var own enetMisses
			for seed := range *enetRuns {
				m := game.start(seed)
				c.cause(m)
				own.judge(m, m.connections[c.first:c.end])
			}
			t.Logf("%s, %s: %s", c.name, game.name, own.percentages())
			all.add(own)
		}
		if all.exceeds(c.most) {
			t.Errorf("%s: got %s, want at least %s", c.name, all.percentages(), c.most.percentages())
		}
	}
}

func TestENetIsLevelSoonAfterTheAgentStarts(t *testing.T) {
	t.Parallel()
	for _, game := range enetGames {
		var waits []time.Duration
		for seed := range *enetRuns {
			m := game.start(seed)
			m.startAgent()
			start := m.now
			for m.spread() > tolerance && m.now-start < time.Minute {
				m.run(second)
			}
			waits = append(waits, m.now-start)
		}
		t.Logf("%s: level after %s on average, and at most %s", game.name, meanOf(waits), slices.Max(waits))
		if meanOf(waits) > 25*second {
			t.Errorf("%s: level after %s on average", game.name, meanOf(waits))
		}
	}
}

func TestENetEndsLevelAndIsThenLeftAlone(t *testing.T) {
	t.Parallel()
	var matches, over3, over5 int
	for _, game := range enetGames {
		var moves int
		for seed := range 4 * *enetRuns {
			m := game.start(seed)
			m.startAgent()
			m.run(45 * second)
			matches++
			if m.spread() > 3*ms {
				over3++
			}
			if m.spread() > tolerance {
				over5++
			}
			for range 60 {
				m.run(second)
				if m.connections[2].Move.Shift != 0 {
					moves++
				}
			}
		}
		if perMinute := float64(moves) / float64(4**enetRuns); perMinute > 4 {
			t.Errorf("%s: the slowest then has %.1f moves a minute", game.name, perMinute)
		}
	}
	t.Logf("of %d matches, %d were over 3 ms apart after 45 s, and %d over 5 ms", matches, over3, over5)
	if 40*over3 > matches || 200*over5 > matches {
		t.Error("want at most 2.5% and 0.5%")
	}
}
