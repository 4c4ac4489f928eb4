package balancer

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// smoothingGain returns the share by which a hold that follows the line would lower the standard deviation of a
// player's round trips. All is in that hold's favour: it learns each exact round trip as soon as the answer is back,
// has 100 ms to give up, and corrects by whichever share works best. It is set at each interval, and ramps as in the kernel.
func smoothingGain(l varyingLine, interval time.Duration) float64 {
	plain := roundTripDeviation(l, interval, 0)
	best := plain
	for _, share := range []float64{0.25, 0.5, 0.75, 1} {
		best = min(best, roundTripDeviation(l, interval, share))
	}
	return 1 - best/plain
}

func roundTripDeviation(l varyingLine, interval time.Duration, share float64) float64 {
	const (
		frame   = 50 * ms
		usual   = 100 * ms
		packets = 20000
	)
	type answer struct{ at, rtt time.Duration }
	var (
		oneWay         = l.make(rand.New(rand.NewPCG(1, 0)))
		onTheWay       []answer
		hold           = usual
		wanted         = usual
		newest         = l.mean
		atClient, back time.Duration
		sum, squares   float64
	)
	for n := range packets {
		now := time.Duration(n) * frame
		for ; len(onTheWay) > 0 && onTheWay[0].at <= now; onTheWay = onTheWay[1:] {
			newest = onTheWay[0].rtt
		}
		if now%interval == 0 {
			wanted = max(0, usual-time.Duration(share*float64(newest-l.mean)))
		}
		hold += clamp(wanted-hold, -frame/8, frame/8)

		departure := now + hold
		atClient = max(atClient, departure+oneWay(departure))
		back = max(back, atClient+oneWay(departure))
		onTheWay = append(onTheWay, answer{at: back, rtt: back - departure})
		total := (back - now).Seconds()
		sum += total
		squares += total * total
	}
	mean := sum / packets
	return math.Sqrt(squares/packets - mean*mean)
}

// This is why there is no setting that smooths a line. docs/dev/balancer.md has the figures.
func TestAHoldThatFollowsTheLineGainsUnderAQuarter(t *testing.T) {
	var atOnce []float64
	for name, l := range varyingLines {
		gain := smoothingGain(l, 50*ms)
		eachCycle := smoothingGain(l, second)
		t.Logf("%s: %.0f%% if the hold is set for each packet, %.0f%% if once a second", name, 100*gain, 100*eachCycle)
		if eachCycle >= 0.25 {
			t.Errorf("%s: smoothing would be worth having", name)
		}
		atOnce = append(atOnce, gain)
	}
	slices.Sort(atOnce)
	if best, secondBest := atOnce[len(atOnce)-1], atOnce[len(atOnce)-2]; best < 0.25 || secondBest >= 0.25 {
		t.Errorf("set for each packet, the gains are %.2f; want a quarter on just one line", atOnce)
	}
}
