package balancer

import (
	"math"
	"slices"
	"time"
)

const (
	// Each round's samples are judged together with those of the rounds before: a window.
	windowRounds = 3
	// A window with fewer samples says nothing.
	minWindowSamples = 3
	// typicalBounds is the capacity of a window's list. Being constant, it keeps the list off the heap.
	typicalBounds = 2 * 32 * windowRounds
)

// rttRange is a range in which a round trip lies.
type rttRange struct {
	low, high time.Duration
}

func (r rttRange) width() time.Duration  { return r.high - r.low }
func (r rttRange) middle() time.Duration { return r.low + r.width()/2 }

// intersect returns what two ranges share. Its width is negative if they are apart.
func (r rttRange) intersect(other rttRange) rttRange {
	return rttRange{low: max(r.low, other.low), high: min(r.high, other.high)}
}

// micros is a bound of a sample. Samples are most of a player's memory, and this is half a time.Duration.
type micros int32

func toMicros(d time.Duration) micros {
	return micros(clamp(d.Microseconds(), math.MinInt32, math.MaxInt32))
}

func (m micros) duration() time.Duration { return time.Duration(m) * time.Microsecond }

// sampleHistory has the bounds of the samples that the next window shares with the last.
type sampleHistory struct {
	bounds   []micros // the oldest first
	perRound [windowRounds - 1]int32
}

// add takes in a round's samples, and returns what the window that ends with them shows.
// It is not ok while there are too few. The guess only saves time.
func (h *sampleHistory) add(samples []Sample, guess rttRange) (window rttRange, ok bool) {
	earlier := len(h.bounds)
	bounds := make([]micros, 0, typicalBounds)
	bounds = append(bounds, h.bounds...)
	for _, s := range samples {
		bounds = append(bounds, toMicros(s.Least), toMicros(s.Most))
	}
	h.remember(bounds, len(bounds)-earlier)

	if earlier == 0 || len(bounds) < 2*minWindowSamples {
		return rttRange{}, false
	}
	return consensus(bounds, guess), true
}

// consensusOf returns what some samples show.
func consensusOf(samples []Sample) rttRange {
	bounds := make([]micros, 0, typicalBounds)
	for _, s := range samples {
		bounds = append(bounds, toMicros(s.Least), toMicros(s.Most))
	}
	return consensus(bounds, rttRange{})
}

// latestRound returns what the newest round shows by itself, or the zero range if there is none.
// It leaves out the first half, which can still show the delay of the round before.
func (h *sampleHistory) latestRound() rttRange {
	samples := int(h.perRound[len(h.perRound)-1] / 2)
	bounds := lastOf(h.bounds, 2*(samples-samples/2))
	if len(bounds) == 0 {
		return rttRange{}
	}
	return consensus(slices.Clone(bounds), rttRange{})
}

// latestWidth is that of the newest sample, or 0 if there is none.
func (h *sampleHistory) latestWidth() time.Duration {
	newest := lastOf(h.bounds, 2)
	if len(newest) == 0 {
		return 0
	}
	return newest[1].duration() - newest[0].duration()
}

// remember stores a window's bounds, less those of its oldest round. The last so many are of its newest.
func (h *sampleHistory) remember(bounds []micros, newest int) {
	kept := bounds[h.perRound[0]:]
	// Append would double the room, and keep it after a burst.
	if room := cap(h.bounds); room < len(kept) || room > len(kept)*3/2+8 {
		h.bounds = make([]micros, 0, len(kept)*9/8)
	}
	h.bounds = append(h.bounds[:0], kept...)
	copy(h.perRound[:], h.perRound[1:])
	h.perRound[len(h.perRound)-1] = int32(newest)
}

// consensus finds where as many samples say "more than this" as say "no more than this": the middle of
// their bounds in sorted order. On a steady line that is what all samples share; on a jittery one, their
// median. It reorders the bounds.
func consensus(bounds []micros, guess rttRange) rttRange {
	samples := len(bounds) / 2
	// About 3% are ignored on either side, from 12 samples on, so that a stall moves nothing.
	outliers := (samples + 18) / 30
	lowRank := samples - 1 - outliers
	highRank := samples + outliers

	// Most windows are much like the last, and then only the few bounds near it need to be ranked.
	from := toMicros(guess.low - wireDeadBand)
	to := toMicros(guess.high + wireDeadBand)
	near, below := appendBetween(make([]micros, 0, typicalBounds), bounds, from, to)
	if below <= lowRank && highRank < below+len(near) {
		bounds = near
		lowRank -= below
		highRank -= below
	}

	high := quickselect(bounds, highRank)
	low := quickselect(bounds[:highRank], lowRank)
	return rttRange{low: low.duration(), high: high.duration()}
}
