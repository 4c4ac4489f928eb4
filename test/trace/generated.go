package trace

import (
	"math"
	"math/rand/v2"
	"time"
)

// Fitted are generated to resemble recordings of real lines.
var Fitted = []Named{
	{"Starlink", Starlink},
	{"cloud gaming", CloudGaming},
	{"good Wi-Fi", GoodWiFi},
	{"poor Wi-Fi", PoorWiFi},
}

// generate takes values in milliseconds.
func generate(step time.Duration, value func(now time.Duration) float64) *Trace {
	length := min(10*time.Minute, 30_011*step)
	t := &Trace{Step: step}
	for now := time.Duration(0); now < length; now += step {
		t.Values = append(t.Values, time.Duration(max(0, value(now))*float64(ms)))
	}
	return t
}

// Redrawn has a round trip from an exponential distribution, which is drawn again at each step.
// The first step is cut short at random, so that the others do not fall on the agent's rounds.
func Redrawn(mean, step time.Duration) Line {
	return func(rng *rand.Rand) *Trace {
		t := generate(step, func(time.Duration) float64 { return rng.ExpFloat64() * float64(mean/ms) })
		t.Offset = time.Duration(rng.Int64N(int64(step)))
		return t
	}
}

// correlated returns normal noise, each value of which keeps a share of the one before.
func correlated(rng *rand.Rand, deviation, share float64) func() float64 {
	var value float64
	return func() float64 {
		value = share*value + deviation*math.Sqrt(1-share*share)*rng.NormFloat64()
		return value
	}
}

// Starlink takes another route every 15 s, and may stall as it does.
func Starlink(rng *rand.Rand) *Trace {
	noise := correlated(rng, 2, 0.5)
	var route, stall float64
	return generate(10*ms, func(now time.Duration) float64 {
		if now%(15*time.Second) == 0 {
			route = 18.5 + 5.5*rng.Float64()
			stall = 40 * rng.ExpFloat64()
		}
		stall = max(0, stall-10)
		return route + stall + noise()
	})
}

// CloudGaming is a good line under load.
func CloudGaming(rng *rand.Rand) *Trace {
	noise := correlated(rng, 2.2, 0.45)
	drift := correlated(rng, 0.5, 0.9997)
	return generate(16*ms, func(time.Duration) float64 {
		rtt := 13.3 + drift() + noise()
		if rng.IntN(40) == 0 {
			rtt += 5 + 20*rng.Float64()
		}
		return rtt
	})
}

// GoodWiFi stalls about every 10 s.
func GoodWiFi(rng *rand.Rand) *Trace {
	return generate(200*ms, func(time.Duration) float64 {
		if rng.IntN(70) == 0 {
			return 20 + 380*rng.Float64()
		}
		return 2 + 0.75*rng.ExpFloat64()
	})
}

// PoorWiFi has a long tail, and better and worse minutes.
func PoorWiFi(rng *rand.Rand) *Trace {
	crowding := correlated(rng, 0.5, 0.997)
	return generate(200*ms, func(time.Duration) float64 {
		return min(200, 2+2.6*math.Exp(crowding()+1.75*rng.NormFloat64()))
	})
}
