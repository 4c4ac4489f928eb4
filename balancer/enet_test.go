package balancer

import (
	"flag"
	"fmt"
	"testing"
	"time"
)

var enetRuns = flag.Int("enet-runs", 25, "how often each game on ENet plays each rise")

const frameAt60 = second / 60

var enetGames = []struct {
	name           string
	server, client enetLoop
}{
	{"Godot", enetLoop{frame: frameAt60, updateGap: frameAt60}, enetLoop{frame: frameAt60, updateGap: frameAt60}},
	{
		"Godot with a slower client",
		enetLoop{frame: frameAt60, updateGap: frameAt60},
		enetLoop{frame: frameAt60 * 1001 / 1000, updateGap: frameAt60 * 1001 / 1000},
	},
	{
		"Cube 2",
		enetLoop{frame: 5 * ms, updateGap: 33 * ms, wakes: true},
		enetLoop{frame: frameAt60 * 101 / 100, updateGap: frameAt60 * 202 / 100},
	},
	{"SuperTuxKart", enetLoop{frame: 10 * ms, updateGap: 100 * ms, wakes: true}, enetLoop{frame: 10 * ms, wakes: true}},
}

// enetRise takes a line to each of its targets in turn. The last rise is the one that is judged.
type enetRise struct {
	rtt     time.Duration
	targets []time.Duration
}

const betweenRises = 25 * second

// decisions has one for each second, without the moves of a search.
func (r enetRise) decisions() (decisions []Decision) {
	m, c := risingMatch(Rise{AfterSpike: true}, Settings{})
	for _, each := range m.clients {
		each.rtt = 200 * ms // above max_ping, so that no delay rises on the way
	}
	m.run(30 * second)
	for _, each := range m.clients {
		each.rtt = r.rtt
	}
	m.run(30 * second)
	for _, target := range r.targets {
		_ = m.balancer.Lock(target)
		m.run(betweenRises, func() {
			d := c.Decision
			if d.Move.For < second/2 {
				d.Move = Move{}
			}
			decisions = append(decisions, d)
		})
	}
	return decisions
}

// enetMisses counts the runs that miss each goal.
type enetMisses struct {
	runs, inAWindow, from15s, afterALoss int
}

func (m *enetMisses) add(other enetMisses) {
	m.runs += other.runs
	m.inAWindow += other.inAWindow
	m.from15s += other.from15s
	m.afterALoss += other.afterALoss
}

func (m *enetMisses) exceeds(most enetMisses) bool {
	isMore := func(misses, limit int) bool { return misses*most.runs > limit*m.runs }
	return isMore(m.inAWindow, most.inAWindow) || isMore(m.from15s, most.from15s) || isMore(m.afterALoss, most.afterALoss)
}

// percentages are those of the runs that meet each goal.
func (m *enetMisses) percentages() string {
	kept := func(misses int) float64 { return 100 - 100*float64(misses)/float64(m.runs) }
	return fmt.Sprintf("%.0f, %.0f, %.0f", kept(m.inAWindow), kept(m.from15s), kept(m.afterALoss))
}

// judge counts from the cause of a rise. The agent first measures, for 8 to 13 s.
func (m *enetMisses) judge(c *enetConnection, riseAt time.Duration) {
	m.runs++
	cause := riseAt - 8*second - c.upTo(5*second)
	c.playUntil(cause + 45*second)
	for from := cause; from <= cause+24*second; from += second / 4 {
		if c.kept(from, from+3*second) < 0.90 {
			m.inAWindow++
			break
		}
	}
	if c.kept(cause+15*second, cause+27*second) < 0.97 {
		m.from15s++
	}

	// This is what two late answers cost. A throttle that cannot come back stays there.
	c.server.throttle.level -= 4
	c.client.throttle.level -= 4
	c.playUntil(cause + 61*second)
	if c.kept(cause+50*second, cause+60*second) < 0.97 {
		m.afterALoss++
	}
}

func (r enetRise) play(server, client enetLoop, misses *enetMisses) {
	decisions := r.decisions()
	for seed := range *enetRuns {
		c := newENetConnection(server, client, r.rtt, decisions, seed)
		misses.judge(c, c.roundsFrom+time.Duration(len(r.targets)-1)*betweenRises)
	}
}

func risesTo(rtt time.Duration, targets ...time.Duration) enetRise {
	return enetRise{rtt: rtt, targets: targets}
}

// The goals are for every rise, and some runs miss them. These limits keep that as rare as it is.
func TestENetKeepsItsUpdatesThroughMostRises(t *testing.T) {
	for _, kind := range []struct {
		name  string
		rises []enetRise
		most  enetMisses
	}{
		{
			"no rise", []enetRise{risesTo(10*ms, 10*ms), risesTo(40*ms, 40*ms), risesTo(70*ms, 70*ms)},
			enetMisses{runs: 100, inAWindow: 8, from15s: 3, afterALoss: 25},
		},
		{
			"from no delay", []enetRise{risesTo(10*ms, 70*ms), risesTo(40*ms, 70*ms), risesTo(70*ms, 100*ms)},
			enetMisses{runs: 100, inAWindow: 14, from15s: 8, afterALoss: 3},
		},
		{
			"a second rise", []enetRise{risesTo(10*ms, 70*ms, 100*ms), risesTo(40*ms, 70*ms, 100*ms), risesTo(40*ms, 70*ms, 80*ms)},
			enetMisses{runs: 100, inAWindow: 4, from15s: 3, afterALoss: 10},
		},
	} {
		var all enetMisses
		for _, game := range enetGames {
			var own enetMisses
			for _, rise := range kind.rises {
				rise.play(game.server, game.client, &own)
			}
			t.Logf("%s, %s: %s", kind.name, game.name, own.percentages())
			all.add(own)
		}
		if all.exceeds(kind.most) {
			t.Errorf("%s: got %s, want at least %s", kind.name, all.percentages(), kind.most.percentages())
		}
	}
}
