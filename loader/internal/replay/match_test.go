package replay

import (
	"slices"
	"testing"
	"time"

	"evenping/balancer"
)

const ms = time.Millisecond

// The kernel keeps a flow's last 32 samples. Sweeps this close together miss none.
const closeSweeps = 100 * ms

func TestEachGamesFormatTimesItsTraffic(t *testing.T) {
	k := newKernel(t)
	for _, tr := range slices.Concat(captures(t), imitations()) {
		if !tr.isReadInKernel() {
			continue
		}
		t.Run(tr.name, func(t *testing.T) {
			samples := slices.Concat(k.replay(t, tr.format, tr.packets, closeSweeps)...)
			want := tr.newAcknowledgements()
			// A real client may send its next packet before it has read what has just arrived.
			if len(samples) < want*8/10 || len(samples) > want*11/10 || want < 20 {
				t.Fatalf("%d samples, want about %d", len(samples), want)
			}
			wantAround(t, samples, tr.roundTrip)
		})
	}
}

// newAcknowledgements counts the client's packets that are the first to come
// a round trip after one of the server's. It reads only their times.
func (tr traffic) newAcknowledgements() (count int) {
	var answerDue []time.Duration
	for _, p := range tr.packets {
		if !p.fromClient {
			answerDue = append(answerDue, p.at+tr.roundTrip)
			continue
		}
		answered, _ := slices.BinarySearch(answerDue, p.at)
		answerDue = answerDue[answered:]
		count += min(answered, 1)
	}
	return count
}

// wantAround fails unless the samples bracket the round trip.
func wantAround(t *testing.T, samples []balancer.Sample, roundTrip time.Duration) {
	t.Helper()
	var least, most []time.Duration
	for _, s := range samples {
		least = append(least, s.Least)
		most = append(most, s.Most)
	}
	slices.Sort(least)
	soonest := slices.Min(most)
	typicalLeast := least[len(least)/2]
	t.Logf("%d samples put %s between %s and %s", len(samples), roundTrip, typicalLeast, soonest)

	if soonest < roundTrip-ms {
		t.Error("a packet is acknowledged before it can have arrived")
	}
	// A busy machine makes some packets late, but not most.
	if typicalLeast > roundTrip+3*ms {
		t.Error("most packets are acknowledged too late")
	}
}
