// Package flows reads what the programs have recorded of each flow, and removes the flows that have ended.
package flows

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

// Table is our copy of the flows map. It is not safe for concurrent use.
type Table struct {
	maps  bpfmaps.Set
	batch bpfmaps.Batch[bpfmaps.Key, bpf.CFlow]

	moveBatch bpfmaps.Batch[bpfmaps.Key, bpf.CMove]
	moves     map[bpfmaps.Key]moveResults

	byPort  map[uint16][]*Flow // by game port, each in the order of compare
	size    int
	swept   time.Duration
	samples []Sample // of all flows
}

// NewTable returns a table that is empty until the first Sweep.
func NewTable(maps bpfmaps.Set) *Table {
	return &Table{maps: maps, moves: map[bpfmaps.Key]moveResults{}, byPort: map[uint16][]*Flow{}}
}

// compare puts the client's address first, so that the flows of one address are neighbours.
func compare(f *Flow, key bpfmaps.Key) int {
	if order := bytes.Compare(f.Key.Client[:], key.Client[:]); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(f.Key.ClientPort, key.ClientPort),
		cmp.Compare(f.Key.Protocol, key.Protocol),
		bytes.Compare(f.Key.Server[:], key.Server[:]),
	)
}

// Visit calls visit for the flows that the rule covers.
func (t *Table) Visit(rule bpfmaps.Key, visit func(*Flow)) {
	if rule.GamePort != 0 {
		visitPort(t.byPort[rule.GamePort], rule, visit)
		return
	}
	for _, flows := range t.byPort {
		visitPort(flows, rule, visit)
	}
}

func visitPort(flows []*Flow, rule bpfmaps.Key, visit func(*Flow)) {
	first, _ := slices.BinarySearchFunc(flows, bpfmaps.Key{Client: rule.Client}, compare)
	for _, flow := range flows[first:] {
		if !rule.IsAnyClient() && flow.Key.Client != rule.Client {
			return
		}
		if rule.Covers(flow.Key) {
			visit(flow)
		}
	}
}

// AppendSamples appends a flow's samples of the last sweep.
func (t *Table) AppendSamples(dst []Sample, f *Flow) []Sample {
	if f.swept != t.swept {
		return dst // the flow has ended
	}
	return append(dst, t.samples[f.firstSample:][:f.sampleCount]...)
}

// findAfter returns the flow with the key, which the sweep has come to after the previous one.
// The kernel keeps its order, so remembering that spares a search that would miss the processor's cache.
func (t *Table) findAfter(previous *Flow, key bpfmaps.Key) *Flow {
	if previous.next == nil || previous.next.Key != key {
		previous.next = t.findOrAdd(key)
	}
	return previous.next
}

func (t *Table) findOrAdd(key bpfmaps.Key) *Flow {
	flows := t.byPort[key.GamePort]
	i, found := slices.BinarySearchFunc(flows, key, compare)
	if found {
		return flows[i]
	}
	flow := &Flow{Key: key}
	t.byPort[key.GamePort] = slices.Insert(flows, i, flow)
	t.size++
	return flow
}

// keepOnly drops the flows that the sweep of that time has not seen.
func (t *Table) keepOnly(swept time.Duration) {
	for port, flows := range t.byPort {
		kept := slices.DeleteFunc(flows, func(f *Flow) bool { return f.swept != swept })
		t.size -= len(flows) - len(kept)
		t.byPort[port] = kept
		if len(kept) == 0 {
			delete(t.byPort, port)
		}
	}
}
