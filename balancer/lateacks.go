package balancer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// No system's timer for delayed acknowledgements is below 40 ms.
	shortestAckTimer = 35 * time.Millisecond
	// The fastest sample of so many rounds stands for the line.
	floorRounds = 5
	// A client that has acknowledged at once for so many rounds is believed when it becomes slower.
	// Linux does so for the first 16 segments of any connection, which prove nothing.
	trustedPromptRounds = 12
)

// lateAckFilter keeps delayed acknowledgements out of a connection's samples. An acknowledgement that came
// at once becomes an exact sample. Any other stays a range, which moves the base only if it contradicts it.
type lateAckFilter struct {
	// lastResent is when a segment was last sent again to the player.
	lastResent timestamp
	fastest    []Sample // of each of the last rounds
	// promptRounds counts those in which the fastest came at once, for each kind of acknowledgement.
	promptRounds [BareOfMany + 1]uint8
	check        *riseCheck // made when it is needed
}

// filter returns the samples that the wire filter should see. It also starts that from the handshake's round trip.
func (f *lateAckFilter) filter(seen *observation, wire *wireFilter, congested bool) []Sample {
	if len(seen.Samples) == 0 {
		return nil
	}
	latest := fastestOf(seen.Samples)
	f.fastest = appendKeepingLast(f.fastest, latest, floorRounds)
	floor := fastestOf(f.fastest)
	if f.check != nil {
		f.check.observe(seen.now, latest.Most)
	}

	certain := min(seen.Certain, floor.Most)
	if !wire.known && certain > 0 {
		wire.start(seen.now, rttRange{low: certain, high: certain})
	}
	if congested && wire.known {
		// The base may only fall. Everyone waits in the link's queue, and
		// the first base to include it would lift the others by it a second time.
		return []Sample{{Least: min(wire.base.low, floor.Most), Most: min(wire.base.high, floor.Most)}}
	}
	if !f.cameAtOnce(seen.now, floor, latest, wire) {
		return seen.Samples
	}
	f.promptRounds[floor.Ack] = min(f.promptRounds[floor.Ack]+1, trustedPromptRounds)
	return []Sample{{Least: floor.Most, Most: floor.Most}}
}

func fastestOf(samples []Sample) Sample {
	return slices.MinFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Most, b.Most) })
}

// cameAtOnce judges whether the floor can be taken to have no wait of the client's in it.
func (f *lateAckFilter) cameAtOnce(now timestamp, floor, latest Sample, wire *wireFilter) bool {
	aboveBase := floor.Most - wire.base.high
	switch {
	case floor.Ack == Carried:
		// Whatever it waited, it is nearer the truth than an exact base that is slower.
		return aboveBase < 0 && wire.base.width() == 0
	case !wire.known || aboveBase <= wireDeadBand:
		return true
	case aboveBase <= checkMargin || f.mayBeTimer(floor.Ack, aboveBase):
		return false
	}
	if f.check == nil {
		f.check = new(riseCheck)
	}
	return f.check.confirms(now, floor.Most, latest.Most)
}

// mayBeTimer reports whether the client's timer can explain a wait.
// Where several messages are acknowledged, it has run since the first, so any wait fits.
func (f *lateAckFilter) mayBeTimer(ack Ack, wait time.Duration) bool {
	if f.promptRounds[ack] == trustedPromptRounds {
		return false
	}
	return ack == BareOfMany || wait >= shortestAckTimer
}
