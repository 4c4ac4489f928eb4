package flows

import (
	"net/netip"
	"time"

	"evenping/loader/internal/bpfmaps"
)

// Flow is what the program has seen of the packets to one client.
type Flow struct {
	// Client has port 0 for the state that flows beyond a rule's quota share.
	Client  netip.AddrPort
	Packets uint64
	// Stamped is the delay given to the latest packet, a Move aside.
	Stamped time.Duration
	// Lag is the manual delay that SetLags wants for the flow, whatever its limit.
	Lag time.Duration
	// Idle is the time since the latest packet.
	Idle time.Duration
	// Gap is the recent mean time between packets, or 0 if unknown.
	Gap time.Duration

	// Identity is how the client names itself in its packets, if Identified. In Quake 3 it is the qport.
	Identity   uint16
	Identified bool
	// Certain is an early round trip of a TCP connection, with no delayed acknowledgement in it, or 0.
	Certain time.Duration
	// Handshake is the round trip just before a UDP flow began, or 0. It can include one frame of the client's.
	Handshake time.Duration
	// Resent counts the TCP segments that were sent again, since the sweep before.
	Resent uint16
	// Of so many Numbered packets since then, so many were Lost: a UDP client's own, or TCP segments to the client.
	Numbered, Lost uint16

	// entry is where AppendSamples finds the flow's samples.
	entry *entry
}

// Even at one snapshot a second, a playing client's flow is never this quiet.
const activeWithin = 2 * time.Second

// Active reports whether packets are going to the client now.
func (f *Flow) Active() bool { return f.Client.IsValid() && f.Idle < activeWithin }

// CurrentDelay is the delay that the flow's packets get now: none, if there are none.
func (f *Flow) CurrentDelay() time.Duration {
	if !f.Active() {
		return 0
	}
	return f.Stamped
}

// Key is the flow's in the maps.
func (f *Flow) Key() bpfmaps.Key { return f.entry.key }
