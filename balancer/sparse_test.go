package balancer

import (
	"fmt"
	"testing"
	"time"
)

// On its defaults Xash3D sends a packet every 60 ms, and its client every third frame of 14 ms. So few samples,
// each so wide, can take all the tries of a probe.
func TestHalfLifesDefaultRatesAreLevelAfter20Seconds(t *testing.T) {
	t.Parallel()
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newMatch(seed, 100)
			m.balancer.settings.Source = Wire
			for _, rtt := range []time.Duration{10*ms + m.upTo(5*ms), 40*ms + m.upTo(5*ms), 70 * ms} {
				c := m.joinExact(rtt)
				c.jitter = ms
				c.snapGap = 60 * ms
				c.sendGap = 3 * second / 72
				c.nextSend = m.upTo(c.sendGap)
			}
			m.run(20 * second)
			m.run(40*second, func() { wantWithin(t, m, 3*ms, 70*ms) })
		})
	}
}
