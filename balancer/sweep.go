package balancer

import (
	"math"
	"time"
)

const (
	// The base ends less than one step too high.
	sweepStep = 2 * time.Millisecond
	// This takes in a client that answers 20 times a second.
	longestSweep = 50 * time.Millisecond
	// Jitter can hide the gain of a step, so it takes several without one to end a sweep.
	fruitlessSteps = 3
)

// sweep raises a player's delay in small steps. Each brings the packets nearer to the client's next frame,
// and so shortens the samples, until they miss that frame. Up to there the player notices nothing.
type sweep struct {
	start     time.Duration
	steps     int // is 0 while no sweep runs
	fruitless int // in a row
	// seen is the range of this sweep's samples alone. Under another delay, the client's wait was another.
	seen rttRange
}

func newSweep(start time.Duration) sweep {
	return sweep{start: start, steps: 1, seen: rttRange{low: math.MaxInt64}}
}

func (s *sweep) active() bool { return s.steps > 0 }

func (s *sweep) delay() time.Duration { return s.start + time.Duration(s.steps)*sweepStep }

// advance takes a step's lowest sample, and goes on to the next step unless the sweep has ended.
func (s *sweep) advance(latest time.Duration) (ended bool) {
	s.steps++
	s.fruitless++
	if s.seen.low-latest > sweepStep/4 {
		s.fruitless = 0
	}
	s.seen = rttRange{low: min(s.seen.low, latest), high: max(s.seen.high, latest)}
	return s.fruitless == fruitlessSteps || s.delay()-s.start > longestSweep
}
