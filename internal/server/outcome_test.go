package server

import (
	"strings"
	"testing"
	"time"

	"evenping/balancer"
)

func TestTheNoteSaysWhoseRoundTripIsUncertain(t *testing.T) {
	known := balancer.Range{Low: 10 * time.Millisecond, High: 10 * time.Millisecond}
	for want, d := range map[string]balancer.Decision{
		"known only to within 7 ms":    {Reason: balancer.Uncertain, Uncertainty: 7 * time.Millisecond},
		"another player may be slower": {Reason: balancer.Uncertain, Range: known},
	} {
		if note := measurementNote(d); !strings.Contains(note, want) {
			t.Errorf("got %q, want %q", note, want)
		}
	}
}
