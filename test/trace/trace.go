// Package trace has the round trips of varying lines, for the simulator and for tests with real packets.
package trace

import (
	"math/rand/v2"
	"slices"
	"time"
)

const ms = time.Millisecond

// Trace is what a line adds to the round trip, with a value for each step. It starts again at its end.
type Trace struct {
	Step   time.Duration
	Values []time.Duration
	// Offset is how far into the values it starts.
	Offset time.Duration
}

// At is the value at a time since the start. A nil Trace adds nothing.
func (t *Trace) At(now time.Duration) time.Duration {
	if t == nil {
		return 0
	}
	return t.Values[int(max(0, now+t.Offset)/t.Step)%len(t.Values)]
}

// Line makes a trace.
type Line func(*rand.Rand) *Trace

// Named is a line with its name.
type Named struct {
	Name string
	Line Line
}

// TrimmedMean leaves out the top and the bottom tenth. It is 0 if there is no round trip.
func TrimmedMean(rtts []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(rtts))
	tenth := len(sorted) / 10
	counted := sorted[tenth : len(sorted)-tenth]
	var sum time.Duration
	for _, rtt := range counted {
		sum += rtt
	}
	return sum / time.Duration(max(1, len(counted)))
}
