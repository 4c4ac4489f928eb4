package rules

import (
	"errors"
	"fmt"
	"math/bits"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/clock"
)

// SetLags replaces the manual delays, which are given by the source of their packets.
func (r *Rules) SetLags(lags map[bpfmaps.Source][]Delay) error {
	shapes := r.lagShapes
	for from, delays := range lags {
		r.lagsOf(from)
		for _, delay := range delays {
			shapes |= 1 << from.To(delay.Client).Shape()
		}
	}
	r.lagsChanged = clock.Now()
	err := r.setLagShapes(shapes)

	for from, set := range r.lags {
		err = errors.Join(err, r.replace(set, lags[from]))
		if len(set.rules) == 0 {
			delete(r.lags, from)
		}
	}
	r.indexLags()
	return err
}

func (r *Rules) indexLags() {
	r.lagByKey = map[bpfmaps.Key]time.Duration{}
	for from, set := range r.lags {
		for _, rule := range set.rules {
			if rule.delay != unwritten {
				r.lagByKey[from.To(rule.client)] = rule.delay
			}
		}
	}
}

// Lag returns the manual lag for a flow. Like the program, it takes the most specific one.
func (r *Rules) Lag(flow bpfmaps.Key) time.Duration {
	for shapes := r.lagShapes; shapes != 0; {
		shape := bits.Len64(shapes) - 1
		if lag, ok := r.lagByKey[flow.Rule(bpfmaps.Shape(shape))]; ok {
			return lag
		}
		shapes &^= 1 << shape
	}
	return 0
}

// lagsOf makes the source's set if it has none.
func (r *Rules) lagsOf(from bpfmaps.Source) *ruleSet {
	if r.lags[from] == nil {
		r.lags[from] = &ruleSet{mapName: bpf.CMapLags, from: from}
	}
	return r.lags[from]
}

// pruneLagShapes waits until cleared lags have ramped down, since
// without any shape the program stops looking at their flows.
func (r *Rules) pruneLagShapes() error {
	if clock.Now()-r.lagsChanged < bpfmaps.LongestRamp {
		return nil
	}
	var shapes uint64
	for from, set := range r.lags {
		for _, rule := range set.rules {
			shapes |= 1 << from.To(rule.client).Shape()
		}
	}
	return r.setLagShapes(shapes)
}

func (r *Rules) setLagShapes(shapes uint64) error {
	if shapes == r.lagShapes {
		return nil
	}
	if err := r.maps[bpf.CMapLagShapes].Put(bpfmaps.OnlyKey, shapes); err != nil {
		return fmt.Errorf("writing the lags' shapes: %w", err)
	}
	r.lagShapes = shapes
	return nil
}
