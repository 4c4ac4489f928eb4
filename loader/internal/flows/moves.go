package flows

import (
	"errors"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

// moveResults are those of a flow's last two moves, the earlier one first.
type moveResults [2]bpf.CMoveResult

// readMoves fills t.moves, and removes the moves that have long ended.
func (t *Table) readMoves(now time.Duration) error {
	moves := t.maps[bpf.CMapMoves]
	clear(t.moves)
	var ended []bpfmaps.Key
	err := t.moveBatch.Each(moves, 0, func(key bpfmaps.Key, move *bpf.CMove) {
		t.moves[key] = moveResults{move.Earlier, move.Result}
		// The program adds an empty entry first, and then fills it in.
		if move.UntilNs != 0 && now-time.Duration(move.UntilNs) > idleTimeout {
			ended = append(ended, key)
		}
	})
	for _, key := range ended {
		err = errors.Join(err, bpfmaps.Delete(moves, key))
	}
	return err
}

// appendMovedSamples appends one sample for each move that has had any since the last sweep.
// It must follow appendNewSamples.
func (f *entry) appendMovedSamples(samples []Sample, results moveResults) []Sample {
	for _, result := range results {
		sampled := time.Duration(result.SampledNs)
		if sampled <= f.movedSample {
			continue
		}
		f.movedSample = sampled
		f.sampleCount++
		samples = append(samples, movedSample(result))
	}
	return samples
}

// movedSample is the move's soonest sample, with the highest lower bound of all.
func movedSample(result bpf.CMoveResult) Sample {
	sample := Sample(result.Soonest)&^(widthMask<<32) | movedBit
	width := sample.Most().Microseconds() - result.LeastUs
	if width < 0 {
		sample |= invertedBit
		width = -width
	}
	return sample | Sample(min(width, widthMask))<<32
}
