package loader

import (
	"net/netip"
	"slices"

	"evenping/loader/internal/flows"
)

// Flow is what the program has seen of the packets to one client.
type Flow = flows.Flow

// Sample is one round trip without the hold, in the word that the kernel has written.
type Sample = flows.Sample

// AppendSamples appends the newest round trips of a flow that were timed between the last two calls of Maintain.
func (d *Datapath) AppendSamples(dst []Sample, f *Flow) []Sample {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return dst
	}
	return d.flows.AppendSamples(dst, f)
}

// AppendFlows appends the flows to a client as of the last Maintain, in the order of their addresses.
// Port 0 is any port, and the zero client is everyone.
func (d *Datapath) AppendFlows(dst []Flow, from Source, client netip.AddrPort) []Flow {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return dst
	}

	first := len(dst)
	dst = d.flows.AppendFlows(dst, from.To(client))
	found := dst[first:]
	for i := range found {
		found[i].Lag = d.rules.Lag(found[i].Key())
	}
	slices.SortFunc(found, func(a, b Flow) int { return a.Client.Compare(b.Client) })
	return dst
}
