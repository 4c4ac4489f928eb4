package balancer

import (
	"math"
	"slices"
	"time"
)

// Range is where a round trip lies.
type Range struct {
	Low, High time.Duration
}

func exactly(rtt time.Duration) Range { return Range{Low: rtt, High: rtt} }

func (r Range) width() time.Duration  { return r.High - r.Low }
func (r Range) middle() time.Duration { return r.Low + r.width()/2 }

func (r Range) plus(d time.Duration) Range { return Range{Low: r.Low + d, High: r.High + d} }

func (r Range) notNegative() Range { return Range{Low: max(0, r.Low), High: max(0, r.High)} }

func (r Range) contains(other Range) bool { return r.Low <= other.Low && other.High <= r.High }

// intersect returns what two ranges share. Its width is negative if they are apart.
func (r Range) intersect(other Range) Range {
	return Range{Low: max(r.Low, other.Low), High: min(r.High, other.High)}
}

// distance is the gap between two ranges, or 0 if they overlap.
func (r Range) distance(other Range) time.Duration { return max(0, -r.intersect(other).width()) }

// narrowed returns what the range shares with another, or else its nearer end.
func (r Range) narrowed(by Range) Range {
	return Range{Low: clamp(by.Low, r.Low, r.High), High: clamp(by.High, r.Low, r.High)}
}

// bounds are both ends of some ranges.
type bounds []time.Duration

func (b bounds) with(r Range) bounds { return append(b, r.Low, r.High) }

// consensus finds where as many ranges say "more than this" as say "no more than this", if so many
// outliers on either side are ignored. On a steady line that is what all share; on a jittery one, their median.
// The bounds stay as they are.
func (b bounds) consensus(outliers int) Range {
	if shared, ok := b.shared(outliers); ok {
		return shared
	}
	return b.middle(outliers)
}

// middle finds the consensus of any ranges.
func (b bounds) middle(outliers int) Range {
	sorted := append(make(bounds, 0, 2*typicalLength), b...)
	slices.Sort(sorted)
	half := len(sorted) / 2
	return Range{Low: sorted[half-1-outliers], High: sorted[half+outliers]}
}

// shared finds the consensus of ranges that all overlap, as they do on a steady line, without sorting them.
func (b bounds) shared(outliers int) (shared Range, ok bool) {
	const mostOutliers = 15
	if outliers > mostOutliers {
		return Range{}, false
	}
	// These get the highest Lows and the lowest Highs, each from the inside outwards.
	var inner [mostOutliers + 1]Range
	innermost := inner[:outliers+1]
	for i := range innermost {
		innermost[i] = Range{Low: math.MinInt64, High: math.MaxInt64}
	}
	for i := 0; i < len(b); i += 2 {
		next := Range{Low: b[i], High: b[i+1]}
		for j, kept := range innermost {
			innermost[j] = kept.intersect(next)
			next = Range{Low: min(kept.Low, next.Low), High: max(kept.High, next.High)}
		}
	}
	return innermost[outliers], innermost[0].Low <= innermost[0].High
}

// mostShared finds a range of at least some width that the most ranges hold, and how many do.
// It compares all pairs, since the kernel keeps only 32 samples for a round.
func (b bounds) mostShared(width time.Duration) (shared Range, most int) {
	for i := 0; i < len(b); i += 2 {
		low := b[i]
		high := b[i+1]
		var holding int
		for j := 0; j < len(b); j += 2 {
			if b[j] <= low && low+width <= b[j+1] {
				holding++
				high = min(high, b[j+1])
			}
		}
		if holding > most {
			shared = Range{Low: low, High: high}
			most = holding
		}
	}
	return shared, most
}

// median returns the middle one of some figure of the items, or the lower of two. It is 0 for none.
func median[T any](items []T, figure func(T) time.Duration) time.Duration {
	if len(items) == 0 {
		return 0
	}
	figures := make([]time.Duration, 0, typicalLength)
	for _, item := range items {
		figures = append(figures, figure(item))
	}
	slices.Sort(figures)
	return figures[(len(figures)-1)/2]
}
