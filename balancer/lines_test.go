package balancer

import (
	"math/rand/v2"
	"time"
)

// A line gives what it adds to one way of a packet that enters it at some time.
type line = func(at time.Duration) time.Duration

func exponential(rng *rand.Rand, mean time.Duration) time.Duration {
	return time.Duration(rng.ExpFloat64() * float64(mean))
}

// redrawn has a round trip from an exponential distribution, which is drawn again at each interval.
// With an interval of 0, that is for each packet.
func redrawn(rng *rand.Rand, mean, interval time.Duration) line {
	oneWay := mean / 2
	next := upTo(rng, interval)
	return func(at time.Duration) time.Duration {
		if at >= next || interval == 0 {
			oneWay = exponential(rng, mean/2)
			next += interval
		}
		return oneWay
	}
}

// wifi adds a millisecond or so to each packet. Every few seconds, it holds them all for a burst of 20 to 200 ms.
func wifi(rng *rand.Rand) line {
	var burstFrom, burstUntil time.Duration
	return func(at time.Duration) time.Duration {
		if at > burstUntil {
			burstFrom = at + exponential(rng, 2*second)
			burstUntil = burstFrom + 20*ms + upTo(rng, 180*ms)
		}
		if at >= burstFrom {
			return burstUntil - at
		}
		return exponential(rng, ms)
	}
}

type varyingLine struct {
	make func(*rand.Rand) line
	// mean is about its mean round trip. Packets stay in order, which makes that longer than the distribution's.
	mean time.Duration
	// missedMinutes is the share of minutes that chance takes beyond the limit of 5 ms or a tenth.
	missedMinutes float64
}

func redrawnLine(mean, interval time.Duration) func(*rand.Rand) line {
	return func(rng *rand.Rand) line { return redrawn(rng, mean, interval) }
}

var varyingLines = map[string]varyingLine{
	"25 ms each second": {make: redrawnLine(25*ms, second), mean: 25 * ms, missedMinutes: 0.05},
	// The mean of its 60 draws in a minute has a standard deviation of 8 ms, and the limit is 6.
	"60 ms each second":     {make: redrawnLine(60*ms, second), mean: 60 * ms, missedMinutes: 0.3},
	"25 ms each 0.2 s":      {make: redrawnLine(25*ms, second/5), mean: 27 * ms},
	"60 ms each 0.2 s":      {make: redrawnLine(60*ms, second/5), mean: 65 * ms},
	"25 ms for each packet": {make: redrawnLine(25*ms, 0), mean: 30 * ms},
	"60 ms for each packet": {make: redrawnLine(60*ms, 0), mean: 85 * ms},
	"Wi-Fi":                 {make: wifi, mean: 9 * ms},
}
