package rig

import (
	"hash/maphash"
	"slices"
	"sync"
	"time"
)

// Traffic is the game's own packets in one direction, as they reach a line. Probes are left out.
type Traffic struct {
	mu        sync.Mutex
	updatesIn func(payload []byte) int
	packets   []gamePacket
}

type gamePacket struct {
	at      time.Time
	payload payloadHash
	updates int
}

type payloadHash uint64

var hashSeed = maphash.MakeSeed()

func hashOf(payload []byte) payloadHash { return payloadHash(maphash.Bytes(hashSeed, payload)) }

// CountWith says how many of the game's updates a packet has. Without it, each packet is one.
func (tr *Traffic) CountWith(updatesIn func(payload []byte) int) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.updatesIn = updatesIn
}

func (tr *Traffic) note(d datagram) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	updates := 1
	if tr.updatesIn != nil {
		updates = tr.updatesIn(d.data)
	}
	tr.packets = append(tr.packets, gamePacket{at: d.arrived, payload: hashOf(d.data), updates: updates})
}

func (tr *Traffic) snapshot() []gamePacket {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clip(tr.packets)
}

// FirstPacket is the zero time if there has been none.
func (tr *Traffic) FirstPacket() time.Time {
	if packets := tr.snapshot(); len(packets) > 0 {
		return packets[0].at
	}
	return time.Time{}
}

// Updates has a time for each update in the span.
func (tr *Traffic) Updates(span Span) (times []time.Time) {
	packets := tr.snapshot()
	first, _ := slices.BinarySearchFunc(packets, span.From, func(p gamePacket, t time.Time) int { return p.at.Compare(t) })
	for _, p := range packets[first:] {
		if !p.at.Before(span.To) {
			break
		}
		for range p.updates {
			times = append(times, p.at)
		}
	}
	return times
}

// Rate is the updates a second, from the span's first to its last, so that its edges do not matter.
func (tr *Traffic) Rate(span Span) float64 {
	times := tr.Updates(span)
	if len(times) < 2 {
		return 0
	}
	return float64(len(times)-1) / times[len(times)-1].Sub(times[0]).Seconds()
}
