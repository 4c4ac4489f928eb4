package flows

import (
	"cmp"
	"math"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

const sampleRing = uint64(bpf.CLimitSAMPLE_RING)

// entry is a flow as the last sweep read it, with what the next one compares it to.
type entry struct {
	Flow
	key  bpfmaps.Key
	next *entry // the one that the last sweep came to after this one

	lastPacket time.Duration
	swept      time.Duration

	samplesEver uint64
	movedSample time.Duration // when the last one that a sweep has found was taken
	resentEver  uint32
	// These wrap around.
	numberedEver, lostEver uint16
	// The flow's new samples are this part of Table.samples.
	firstSample uint32
	sampleCount uint16
}

func newEntry(key bpfmaps.Key) *entry {
	e := &entry{key: key}
	e.Flow = Flow{Client: key.ClientAddr(), entry: e}
	return e
}

// update takes in the kernel's value, all but its samples.
func (f *entry) update(value *bpf.CFlow, now time.Duration) {
	lastPacket := time.Duration(value.SeenNs)
	firstSweep := f.swept == 0
	isTCP := f.key.Protocol == bpf.CProtocolPROTOCOL_TCP
	f.Gap = 0
	if !firstSweep && f.Packets < value.Packets {
		f.Gap = (lastPacket - f.lastPacket) / time.Duration(value.Packets-f.Packets)
		if !isTCP {
			f.Gap = cmp.Or(numberedGap(&value.Timing), f.Gap)
		}
	}
	f.Packets = value.Packets
	f.Stamped = time.Duration(value.StampedNs)
	f.Idle = max(0, now-lastPacket)
	f.lastPacket = lastPacket
	f.swept = now

	f.Identity = uint16(value.Timing.Identity)
	f.Identified = value.Timing.HeardNs != 0 && !isTCP

	tcp := &value.Timing.Tcp
	// The kernel keeps the first round trip of both protocols in one place.
	var first time.Duration
	if tcp.CertainUs < math.MaxInt32 { // a socket without a sample has all ones
		first = time.Duration(tcp.CertainUs) * time.Microsecond
	}
	switch f.key.Protocol {
	case bpf.CProtocolPROTOCOL_TCP:
		f.Certain = first
	case bpf.CProtocolPROTOCOL_UDP:
		f.Handshake = first
	}
	f.Resent = uint16(min(uint64(tcp.Resent-f.resentEver), sampleRing))
	f.resentEver = tcp.Resent
	f.countLoss(&value.Timing, firstSweep)
}

// countLoss leaves out what came before the first sweep, which may be the whole life of an inherited flow.
func (f *entry) countLoss(timing *bpf.CTiming, firstSweep bool) {
	// As the FORM_ bits in bpf/udp_timing.h have them.
	numbered := uint16(timing.Form >> 32)
	lost := uint16(timing.Form >> 48)
	if f.key.Protocol == bpf.CProtocolPROTOCOL_TCP {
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
func (f *entry) appendNewSamples(samples []Sample, timing *bpf.CTiming) []Sample {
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
