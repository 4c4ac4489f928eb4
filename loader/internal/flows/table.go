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

	byPort  map[uint16][]*entry // by game port, each in the order of compare
	size    int
	swept   time.Duration
	samples []Sample // of all flows
}

// NewTable returns a table that is empty until the first Sweep.
func NewTable(maps bpfmaps.Set) *Table {
	return &Table{maps: maps, moves: map[bpfmaps.Key]moveResults{}, byPort: map[uint16][]*entry{}}
}

// compare puts the client's address first, so that the flows of one address are neighbours.
func compare(f *entry, key bpfmaps.Key) int {
	if order := bytes.Compare(f.key.Client[:], key.Client[:]); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(f.key.ClientPort, key.ClientPort),
		cmp.Compare(f.key.Protocol, key.Protocol),
		bytes.Compare(f.key.Server[:], key.Server[:]),
	)
}

// AppendFlows appends the flows that the rule covers.
func (t *Table) AppendFlows(dst []Flow, rule bpfmaps.Key) []Flow {
	if rule.GamePort != 0 {
		return appendCovered(dst, t.byPort[rule.GamePort], rule)
	}
	for _, entries := range t.byPort {
		dst = appendCovered(dst, entries, rule)
	}
	return dst
}

func appendCovered(dst []Flow, entries []*entry, rule bpfmaps.Key) []Flow {
	first, _ := slices.BinarySearchFunc(entries, bpfmaps.Key{Client: rule.Client}, compare)
	for _, e := range entries[first:] {
		if !rule.IsAnyClient() && e.key.Client != rule.Client {
			break
		}
		if rule.Covers(e.key) {
			dst = append(dst, e.Flow)
		}
	}
	return dst
}

// AppendSamples appends a flow's samples of the last sweep.
func (t *Table) AppendSamples(dst []Sample, f *Flow) []Sample {
	e := f.entry
	if e == nil || e.swept != t.swept {
		return dst // the flow was never seen, or has ended
	}
	return append(dst, t.samples[e.firstSample:][:e.sampleCount]...)
}

// findAfter returns the flow with the key, which the sweep has come to after the previous one.
// The kernel keeps its order, so remembering that spares a search that would miss the processor's cache.
func (t *Table) findAfter(previous *entry, key bpfmaps.Key) *entry {
	if previous.next == nil || previous.next.key != key {
		previous.next = t.findOrAdd(key)
	}
	return previous.next
}

func (t *Table) findOrAdd(key bpfmaps.Key) *entry {
	flows := t.byPort[key.GamePort]
	i, found := slices.BinarySearchFunc(flows, key, compare)
	if found {
		return flows[i]
	}
	flow := newEntry(key)
	t.byPort[key.GamePort] = slices.Insert(flows, i, flow)
	t.size++
	return flow
}

// keepOnly drops the flows that the sweep of that time has not seen.
func (t *Table) keepOnly(swept time.Duration) {
	for port, flows := range t.byPort {
		kept := slices.DeleteFunc(flows, func(f *entry) bool { return f.swept != swept })
		t.size -= len(flows) - len(kept)
		t.byPort[port] = kept
		if len(kept) == 0 {
			delete(t.byPort, port)
		}
	}
}
