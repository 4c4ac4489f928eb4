package flows

import (
	"math"
	"testing"
	"time"

	"evenping/internal/bpfobj"
)

func TestTheGapIsThatOfTheNumberedPackets(t *testing.T) {
	const frame = 50 * time.Millisecond
	for name, c := range map[string]struct {
		packets, stallAt int
		want             time.Duration
	}{
		"a full ring": {packets: 200, want: frame},
		"a stall":     {packets: 200, stallAt: 170, want: frame},
		"too few":     {packets: 16, want: 0},
	} {
		var timing bpfobj.CTiming
		departure := uint32(math.MaxUint32 - 8_000_000) // it wraps around
		for sequence := 1; sequence <= c.packets; sequence++ {
			departure += uint32(frame.Microseconds())
			if sequence == c.stallAt {
				departure += 400_000
			}
			timing.Sent[sequence%len(timing.Sent)] = uint64(sequence)<<32 | uint64(departure)
		}
		if got := numberedGap(&timing); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
