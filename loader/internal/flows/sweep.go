package flows

import (
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/clock"
)

// Longer than the longest ramp and hold, so that removing a flow changes nothing.
const idleTimeout = 10 * time.Second

// Sweep reads the flows, removes idle ones, and gives their quota back.
// Reading the moves visits every bucket of one more map, so it is left out when there can be none.
func (t *Table) Sweep(withMoves bool) error {
	now := clock.Now()
	t.swept = now
	t.samples = t.samples[:0]
	idle := map[bpfmaps.Key]bpfmaps.Shape{}
	active := 0
	previous := new(entry)
	var movesErr error
	if withMoves {
		movesErr = t.readMoves(now)
	}

	err := t.batch.Each(t.maps[bpf.CMapFlows], ebpf.LookupLock, func(key bpfmaps.Key, value *bpf.CFlow) {
		if now-time.Duration(value.SeenNs) > idleTimeout {
			idle[key] = bpfmaps.Shape(value.LearnedBy)
			return
		}
		flow := t.findAfter(previous, key)
		flow.update(value, now)
		t.samples = flow.appendNewSamples(t.samples, &value.Timing)
		t.samples = flow.appendMovedSamples(t.samples, t.moves[key])
		previous = flow
		active++
	})
	previous.next = nil
	if active < t.size {
		t.keepOnly(now)
	}

	for key, learnedBy := range idle {
		if removeErr := t.remove(key, key.Rule(learnedBy)); removeErr != nil {
			err = fmt.Errorf("sweeping the flows: %w", removeErr)
		}
	}
	return errors.Join(err, movesErr)
}

// remove may undo a count that the program makes at the same time. That only allows the rule one flow more.
func (t *Table) remove(flow, rule bpfmaps.Key) error {
	err := bpfmaps.Delete(t.maps[bpf.CMapFlows], flow)

	counts := t.maps[bpf.CMapFlowCounts]
	var count uint64
	if lookupErr := counts.Lookup(rule, &count); lookupErr != nil || count <= 1 {
		return errors.Join(err, bpfmaps.Delete(counts, rule))
	}
	return errors.Join(err, counts.Put(rule, count-1))
}

// EndOfDelays returns when no packet will be held any more, given that the lease has ended.
func (t *Table) EndOfDelays() (time.Duration, error) {
	var end time.Duration
	err := t.batch.Each(t.maps[bpf.CMapFlows], ebpf.LookupLock, func(_ bpfmaps.Key, flow *bpf.CFlow) {
		endOfRamp := time.Duration(flow.SeenNs) + bpfmaps.RampFactor*time.Duration(flow.StampedNs)
		end = max(end, endOfRamp, time.Duration(flow.DepartureNs))
	})
	// A flow needs a moment between two of its packets to leave the hold.
	return end + 50*time.Millisecond, err
}
