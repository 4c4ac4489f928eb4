package flows

import (
	"cmp"
	"math"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

const sampleRing = uint64(bpf.CLimitSAMPLE_RING)

// Flow is a flow as the last sweep read it. There can be very many, so it is kept small.
type Flow struct {
	next *Flow // the one that the last sweep came to after this one
	Key  bpfmaps.Key

	Packets uint64
	// Stamped is the delay given to the latest packet.
	Stamped time.Duration
	// Gap is the mean time between the latest packets, or 0 if unknown.
	Gap        time.Duration
	lastPacket time.Duration
	swept      time.Duration

	samplesEver uint64
	movedSample time.Duration // when the last one that a sweep has found was taken
	resentEver  uint32
	certainUs   uint32
	// These wrap around.
	numberedEver, lostEver uint16
	// The flow's new samples are this part of Table.samples.
	firstSample uint32
	sampleCount uint16

	// Resent counts the TCP segments that were sent again since the sweep before.
	Resent uint16
	// Of so many Numbered packets since then, so many were Lost: a UDP client's own, or TCP segments to the client.
	Numbered, Lost uint16

	Identity   uint16
	Identified bool
}

// Idle is the time from the latest packet to the sweep.
func (f *Flow) Idle() time.Duration { return max(0, f.swept-f.lastPacket) }

// Certain is an early round trip of a TCP connection, with no delayed acknowledgement in it, or 0.
func (f *Flow) Certain() time.Duration { return f.firstRoundTrip(bpf.CProtocolPROTOCOL_TCP) }

// Handshake is the round trip of a UDP client's handshake, or 0.
func (f *Flow) Handshake() time.Duration { return f.firstRoundTrip(bpf.CProtocolPROTOCOL_UDP) }

// The kernel keeps both in one place.
func (f *Flow) firstRoundTrip(protocol bpf.CProtocol) time.Duration {
	if f.Key.Protocol != protocol {
		return 0
	}
	return time.Duration(f.certainUs) * time.Microsecond
}

// update takes in the kernel's value, all but its samples.
func (f *Flow) update(value *bpf.CFlow, now time.Duration) {
	lastPacket := time.Duration(value.SeenNs)
	firstSweep := f.swept == 0
	f.Gap = 0
	if !firstSweep && f.Packets < value.Packets {
		f.Gap = (lastPacket - f.lastPacket) / time.Duration(value.Packets-f.Packets)
		if f.Key.Protocol != bpf.CProtocolPROTOCOL_TCP {
			f.Gap = cmp.Or(numberedGap(&value.Timing), f.Gap)
		}
	}
	f.Packets = value.Packets
	f.Stamped = time.Duration(value.StampedNs)
	f.lastPacket = lastPacket
	f.swept = now

	f.Identity = uint16(value.Timing.Identity)
	f.Identified = value.Timing.HeardNs != 0 && f.Key.Protocol != bpf.CProtocolPROTOCOL_TCP

	tcp := &value.Timing.Tcp
	f.certainUs = 0
	if tcp.CertainUs < math.MaxInt32 { // a socket without a sample has all ones
		f.certainUs = tcp.CertainUs
	}
	f.Resent = uint16(min(uint64(tcp.Resent-f.resentEver), sampleRing))
	f.resentEver = tcp.Resent
	f.countLoss(&value.Timing, firstSweep)
}

// countLoss leaves out what came before the first sweep, which may be the whole life of an inherited flow.
func (f *Flow) countLoss(timing *bpf.CTiming, firstSweep bool) {
	// As the FORM_ bits in bpf/udp_timing.h have them.
	numbered := uint16(timing.Form >> 32)
	lost := uint16(timing.Form >> 48)
	if f.Key.Protocol == bpf.CProtocolPROTOCOL_TCP {
		numbered = uint16(timing.Tcp.Sent) + uint16(timing.Tcp.Resent)
		lost = uint16(timing.Tcp.Resent)
	}
	if !firstSweep {
		f.Numbered = numbered - f.numberedEver
		f.Lost = lost - f.lostEver
	}
	f.numberedEver = numbered
	f.lostEver = lost
}

// numberedGap is the mean time between the game's numbered packets, or 0 if there are too few. Other packets
// on the flow do not shorten it. It takes the shortest of a few runs, since a stall of the server lengthens one.
func numberedGap(timing *bpf.CTiming) time.Duration {
	const run = 16
	var shortest time.Duration
	for i := 0; i < len(timing.Sent); i += run {
		// An entry has the sequence number above the departure in microseconds.
		first := timing.Sent[i]
		last := timing.Sent[(i+run)%len(timing.Sent)]
		if first == 0 || last>>32 != first>>32+run {
			continue
		}
		gap := time.Duration(uint32(last)-uint32(first)) * time.Microsecond / run
		if shortest == 0 || gap < shortest {
			shortest = gap
		}
	}
	return shortest
}

// appendNewSamples appends those that were taken since the last sweep and are still in the ring.
func (f *Flow) appendNewSamples(samples []Sample, timing *bpf.CTiming) []Sample {
	var count uint64
	if timing.Count > f.samplesEver {
		count = min(timing.Count-f.samplesEver, sampleRing)
	}
	f.samplesEver = timing.Count
	f.firstSample = uint32(len(samples))
	f.sampleCount = uint16(count)
	for n := timing.Count - count; n < timing.Count; n++ {
		samples = append(samples, Sample(timing.Samples[n%sampleRing]))
	}
	return samples
}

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
