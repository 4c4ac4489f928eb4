// Package fairness repeats the experiment of Zander, Leeder and Armitage (2005) on the real agent.
// docs/measurements/fairness.md explains the design.
package fairness

import (
	"fmt"
	"time"
)

const (
	botsPerGame = 4

	// Play before these times is not counted. The agent has to measure, and then to ramp.
	plainWarmUp    = 5 * time.Second
	balancedWarmUp = 20 * time.Second

	// A game was starved of processor time, and is played again, when more than this share
	// of its ticks were late or of its frames missed.
	starvedShare = 0.02
	maxAttempts  = 5

	// Unfair: the paper's one-sided test finds that the near bots kill more.
	unfairLevel = 0.01
	// Equivalent: the lagged bots' share of the kills is shown to be within this many points of 50%.
	equivalenceMargin = 5.0
	equivalenceLevel  = 0.05
)

var (
	delays = []int{100, 200, 400}
	// Games rotate through these pairs, so that no slot is lagged more often than another.
	laggedPairs = [][2]int{{0, 1}, {2, 3}, {0, 2}, {1, 3}, {0, 3}, {1, 2}}
)

// agentMode is how the agent runs.
type agentMode string

const (
	agentOff       agentMode = "off"
	agentAsInPaper agentMode = "paper"
	agentDefaults  agentMode = "defaults"
	// agentOnFQ has the defaults too, on a router in a VM.
	agentOnFQ agentMode = "fq"
)

var agentFlags = map[agentMode]string{agentAsInPaper: "--interval 5s --max-ping 600ms", agentDefaults: ""}

// condition is one cell of the experiment.
type condition struct {
	// Lagged is how many bots have the delay: two, or all.
	Lagged int `csv:"lagged_bots"`
	// Delay is their round trip, half of it each way.
	Delay int `csv:"delay_ms"`
	// Near is the other bots' round trip.
	Near int `csv:"near_delay_ms"`
	// Dynamic redraws each one's delay every second, from an exponential distribution with that mean.
	Dynamic     bool      `csv:"dynamic"`
	Compensated bool      `csv:"compensated"`
	Evenping    agentMode `csv:"evenping"`
}

// String is part of each game's random seed, so other words would give other games.
func (c condition) String() string {
	kind := "static"
	if c.Dynamic {
		kind = "dynamic"
	}
	if c.Near > 0 {
		kind += fmt.Sprintf(" against %d ms", c.Near)
	}
	if c.Compensated {
		kind += " compensated"
	}
	return fmt.Sprintf("%d lagged %d ms %s, evenping %s", c.Lagged, c.Delay, kind, c.Evenping)
}

// Design is which games to play.
type Design struct {
	// Games is for each condition.
	Games  int
	Length time.Duration
	Seed   uint64
	// KernelDir is for the games on fq.
	KernelDir string

	conditions []condition
}

// Full is the whole experiment.
func Full() Design {
	all := []condition{{Lagged: botsPerGame, Evenping: agentOff}}
	for _, dynamic := range []bool{false, true} {
		for _, delay := range delays {
			all = append(all,
				condition{Lagged: botsPerGame, Delay: delay, Dynamic: dynamic, Evenping: agentOff},
				condition{Lagged: 2, Delay: delay, Dynamic: dynamic, Evenping: agentOff},
				condition{Lagged: 2, Delay: delay, Dynamic: dynamic, Evenping: agentAsInPaper})
		}
	}
	all = append(all,
		condition{Lagged: 2, Delay: 100, Evenping: agentDefaults}, // the longer delays exceed the default max_ping
		condition{Lagged: 2, Delay: 100, Dynamic: true, Evenping: agentDefaults},
		condition{Lagged: 2, Delay: 200, Compensated: true, Evenping: agentOff},
		condition{Lagged: 2, Delay: 200, Compensated: true, Evenping: agentAsInPaper})
	for _, delay := range []int{60, 100} {
		all = append(all,
			condition{Lagged: 2, Delay: delay, Near: 20, Evenping: agentOff},
			condition{Lagged: 2, Delay: delay, Near: 20, Evenping: agentDefaults})
	}
	all = append(all, condition{Lagged: 2, Delay: 100, Near: 20, Evenping: agentOnFQ})
	return Design{Games: 24, Length: time.Minute, Seed: 1, KernelDir: ".cache/kernels/6.1", conditions: all}
}

// Quick keeps only the main case, and half of its games.
func (d Design) Quick() Design {
	d.Games /= 2
	d.conditions = []condition{
		{Lagged: 2, Delay: 200, Evenping: agentOff},
		{Lagged: 2, Delay: 200, Evenping: agentAsInPaper},
	}
	return d
}
