package flows

import (
	"time"

	"evenping/bpf"
)

// Sample is one round trip, packed as make_sample in bpf/timing.h does it. A client may wait before it
// acknowledges a packet, so the truth lies above Least and at or below Most. If that is negative,
// the packet was answered before it was due to leave.
type Sample uint64

const (
	widthMask = 1<<24 - 1
	// The program leaves these two bits 0. Least is above Most only if a move's samples contradict each other.
	movedBit    = 1 << 63
	invertedBit = 1 << 62
)

// Moved says that the sample stands for all those of one move's packets so far: it has their highest Least
// and their lowest Most. It comes after the flow's other samples.
func (s Sample) Moved() bool { return s&movedBit != 0 }

// Most is the time from the packet's departure to its acknowledgement.
func (s Sample) Most() time.Duration { return time.Duration(int32(s)) * time.Microsecond }

// Least is the time from the departure to the client's packet before the acknowledgement.
func (s Sample) Least() time.Duration {
	width := time.Duration(s>>32&widthMask) * time.Microsecond
	if s&invertedBit != 0 {
		return s.Most() + width
	}
	return s.Most() - width
}

// Skipped counts the packets before this one that had no acknowledgement of their own, up to 15.
func (s Sample) Skipped() uint8 { return uint8(s >> 56 & 0xf) }

// Ack is how the packet was acknowledged.
func (s Sample) Ack() bpf.CAck { return bpf.CAck(s >> 60 & 3) }
