package balancer

import (
	"math/bits"
	"time"
)

const (
	// A round is unsteady if its samples lie further than this from the line's last round trip, on average.
	unsteadyDistance = 2 * time.Millisecond
	// A line varies once so many of its last 7 rounds were unsteady, or so many of its last 64.
	// A 2 s spike makes up to four.
	unsteadyOfLast7  = 6
	unsteadyOfLast64 = 12
	// It is steady again with no more than so many of its last 32.
	steadyOfLast32 = 2
)

// variationDetector tells a line that keeps changing from one that has had a spike, or has changed once.
// Rounds without samples do not count.
type variationDetector struct {
	// reference is what the last unsteady round showed.
	reference rttRange
	// unsteady has a bit for each round, the newest lowest.
	unsteady uint64
	varying  bool
}

func (v *variationDetector) observe(samples []Sample) {
	first := v.reference == rttRange{}
	v.unsteady <<= 1
	if first || meanDistance(samples, v.reference) > unsteadyDistance {
		v.reference = consensusOf(samples)
		if !first {
			v.unsteady |= 1
		}
	}

	switch {
	case !v.varying:
		v.varying = v.unsteadyOfLast(7) >= unsteadyOfLast7 || v.unsteadyOfLast(64) >= unsteadyOfLast64
	case v.unsteadyOfLast(32) <= steadyOfLast32:
		v.varying = false
		v.unsteady = 0
	}
}

func (v *variationDetector) unsteadyOfLast(rounds int) int {
	return bits.OnesCount64(v.unsteady << (64 - rounds))
}

// mayVary reports whether the line varies, or may turn out to.
func (v *variationDetector) mayVary() bool { return v.unsteady != 0 }

func meanDistance(samples []Sample, from rttRange) time.Duration {
	var sum time.Duration
	for _, s := range samples {
		sum += s.distance(from)
	}
	return sum / time.Duration(len(samples))
}

// distance is the gap between a sample and a range, or 0 if they overlap.
func (s Sample) distance(from rttRange) time.Duration {
	return max(0, s.Least-from.high, from.low-s.Most)
}
