package loader

import (
	"iter"
	"net/netip"
	"slices"
	"time"

	"evenping/internal/bpfobj"
	"evenping/loader/internal/flows"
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
	// Resent counts the TCP segments that were sent again, since the Maintain before.
	Resent uint16
	// Of so many Numbered packets since then, so many were Lost: a UDP client's own, or TCP segments to the client.
	Numbered, Lost uint16

	samples []flows.Sample
}

// Samples are the newest round trips timed since the Maintain before. The next Maintain overwrites them.
func (f *Flow) Samples() iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		for _, s := range f.samples {
			sample := Sample{Least: s.Least(), Most: s.Most(), Ack: Ack(s.Ack()), Skipped: s.Skipped(), Moved: s.Moved()}
			if !yield(sample) {
				return
			}
		}
	}
}

// Sample brackets one round trip, without the hold. A client may wait before it acknowledges
// a packet, so the truth lies above Least and at or below Most. If that is
// negative, the packet was answered before it was due to leave.
type Sample struct {
	Least, Most time.Duration
	Ack         Ack
	// Skipped counts the packets just before this one that had no acknowledgement of their own, up to 15.
	Skipped uint8
	// Moved says that the sample stands for all of one Move's packets so far: it has their highest Least and their
	// lowest Most. If they contradict each other, Least is above Most. It comes after the flow's other samples.
	Moved bool
}

// Ack is how a client acknowledged a packet.
type Ack uint8

const (
	// Carried is along with the client's next own packet.
	Carried = Ack(bpfobj.CAckACK_CARRIED)
	// BareOfOne is by a TCP segment without data, for one message.
	BareOfOne = Ack(bpfobj.CAckACK_OF_ONE)
	// BareOfMany is the same, for several messages that left at different times.
	BareOfMany = Ack(bpfobj.CAckACK_OF_MANY)
)

// AppendFlows appends the flows to a client as of the last Maintain, in the order of their addresses.
// Port 0 is any port, and the zero client is everyone.
func (d *Datapath) AppendFlows(dst []Flow, from Source, client netip.AddrPort) []Flow {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return dst
	}

	first := len(dst)
	d.flows.Visit(from.forMaps().To(client), func(f *flows.Flow) {
		dst = append(dst, Flow{
			Client:     f.Key.ClientAddr(),
			Packets:    f.Packets,
			Stamped:    f.Stamped,
			Lag:        d.rules.Lag(f.Key),
			Idle:       f.Idle(),
			Gap:        f.Gap,
			Identity:   f.Identity,
			Identified: f.Identified,
			Certain:    f.Certain(),
			Handshake:  f.Handshake(),
			Resent:     f.Resent,
			Numbered:   f.Numbered,
			Lost:       f.Lost,
			samples:    d.flows.Samples(f),
		})
	})
	if len(dst) > first+1 {
		slices.SortFunc(dst[first:], func(a, b Flow) int { return a.Client.Compare(b.Client) })
	}
	return dst
}
