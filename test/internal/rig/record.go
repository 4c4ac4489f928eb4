package rig

import (
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Packet is a game's datagram, at the time that it left or reached the server.
type Packet struct {
	At       time.Time
	From, To netip.AddrPort
	Payload  []byte
}

// Record lets the given time pass, and returns the game's packets in the order of their times. Probes are left out.
func (l *Line) Record(d time.Duration) ([]Packet, Span) {
	r := new(recorder)
	l.recorder.Store(r)
	span := Watch(d)
	l.recorder.Store(nil)

	r.mu.Lock()
	defer r.mu.Unlock()
	byTime := func(a, b Packet) int { return a.At.Compare(b.At) }
	return slices.SortedStableFunc(slices.Values(r.packets), byTime), span
}

type recorder struct {
	mu      sync.Mutex
	packets []Packet
}

// record keeps a packet while Record runs.
func (l *Line) record(p Packet) {
	r := l.recorder.Load()
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.packets = append(r.packets, p)
}
