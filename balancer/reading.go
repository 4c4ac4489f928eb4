package balancer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A client waits for at most this before it acknowledges: a frame at 20 Hz.
	longestWait = 50 * time.Millisecond
	// Most clients have a frame at least this often.
	usualFrame = 20 * time.Millisecond
	// A client in step can leave this much of a round trip unknown, or more. Less than that needs no care.
	wideGap = usualFrame / 2
)

// reading is what one round's measurements say about a player's base. Every source is reduced to it.
type reading struct {
	packedRange
	at timestamp
	// scatter is how far the round's samples lay from the base, on average.
	scatter micros
	// sparse says that it rests on few samples.
	sparse bool
	// unknownWait says that the client may have waited for a timer or for data of its own. No probe can shorten that.
	unknownWait bool
}

func readingOf(r Range, at timestamp) reading { return reading{packedRange: pack(r), at: at} }

// bounds takes a pointer, since copying the samples would be a fifth of a round's time.
func (s *Sample) bounds() Range { return Range{Low: s.Least, High: s.Most} }

// readRanges returns what samples that have two bounds agree on.
func readRanges(samples []Sample) Range {
	all := make(bounds, 0, 2*typicalLength)
	for i := range samples {
		all = all.with(samples[i].bounds())
	}
	// If a client keeps step with the server, all its samples are alike, and one stall would decide among them.
	withoutStalls := all.consensus(len(samples) / 6)
	if keepsStep(withoutStalls, samples) {
		return withoutStalls
	}
	if shared, ok := all.shared(0); ok {
		return shared
	}
	return withWideGap(all.middle(0), all)
}

// withWideGap adds the gap between a client's frames in which most samples lie, if there is a wide one.
// Once a few packets miss a frame, the consensus is that frame's time, however early the others were.
func withWideGap(consensus Range, all bounds) Range {
	samples := len(all) / 2
	gap, inGap := all.mostShared(wideGap)
	if 2*inGap <= samples {
		return consensus
	}
	if _, most := all.mostShared(0); most-inGap > samples/10 {
		return consensus
	}
	return Range{Low: min(consensus.Low, gap.Low), High: max(consensus.High, gap.High)}
}

// keepsStep reports whether what some samples share is about as wide as half of them.
func keepsStep(shared Range, samples []Sample) bool {
	var asWide int
	for i := range samples {
		if shared.width() > samples[i].bounds().width()*2/3 {
			asWide++
		}
	}
	return 2*asWide >= len(samples)
}

// readUpperBounds takes samples that have no Least.
func readUpperBounds(samples []Sample) reading {
	fastest := fastestOf(samples).Most
	shown := readingOf(Range{Low: fastest - longestWait, High: fastest}, never)
	shown.sparse = len(samples) < patternLength/2
	return shown
}

func fastestOf(samples []Sample) Sample {
	return slices.MinFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Most, b.Most) })
}
