package balancer

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// Moved packets change a nearly level player's mean round trip over a second by no more than this.
	moveBudget = 2 * time.Millisecond
	// A level player gets less. With the errors of a base and of the target, they then stay within 3 ms.
	levelBudget = 1500 * time.Microsecond
	// Where that is too little to test a base at all, one packet may move by a whole frame at 20 Hz.
	largestBudget = 2500 * time.Microsecond
	// A move is over before the next round.
	longestMove = 950 * time.Millisecond
	// A client's frames fall on the server's packets in a pattern. So many packets in a row cover the usual ones.
	patternLength = 12
)

// clientFrames knows when a client answers, and so how far a packet has to be moved.
type clientFrames struct {
	// kept are the newest samples under the player's present delay.
	kept  []keptSample
	delay time.Duration
	// period is the time between the frames of a client in step, once a slip has shown it.
	period time.Duration
	// perRound is how many the latest round had.
	perRound int
}

type keptSample struct {
	packedRange
	skipped uint8
}

// moveLimits are what one player's packets can be moved by.
type moveLimits struct {
	// maxPing and maxAdded are the Settings', and added is the player's automatic delay.
	maxPing, maxAdded, added time.Duration
	// mostLater and mostEarlier are the largest shifts.
	mostLater, mostEarlier time.Duration
	// budget is what the shifts of a second's packets may add up to.
	budget time.Duration
	// gap is the time between the server's packets.
	gap time.Duration
	// isBaseWide says that the player is not level yet, and so loses nothing by several large shifts in a second.
	isBaseWide bool
	// avoidSlips is for a transport that takes a late answer for congestion.
	avoidSlips bool
	// mustWait lets a search begin, so that it learns the client's frames, but allows no move yet.
	mustWait bool
}

// narrowTo allows for what is known of the player. A packet cannot leave before it is sent, or overtake another.
func (l *moveLimits) narrowTo(t *tracker, s *search) {
	l.gap = max(l.gap, time.Millisecond)
	l.mostEarlier = min(t.delay, l.gap-time.Millisecond)
	if s.heldBack {
		l.mostEarlier = 0
	}
	l.mostLater = l.maxAdded - l.added
	l.isBaseWide = t.base.width() > tolerance
	slowest := s.bracket.High
	l.budget = moveBudget * time.Second / l.gap
	if s.isLevel() {
		slowest = t.base.High
	}
	if s.isLevel() || !t.profile.upperBounds && s.isGoodEnough(false) {
		l.budget = levelBudget * time.Second / l.gap
	}
	l.mostLater = max(0, min(l.mostLater, l.maxPing-slowest-t.delay))
}

// observe takes in a round's samples. Those before say nothing if the delay or the line has changed.
func (f *clientFrames) observe(samples []Sample, delay time.Duration, lineChanged bool) {
	f.perRound = len(samples)
	if lineChanged {
		f.kept = f.kept[:0]
	}
	if !sameDelay(delay, f.delay) && len(samples) > 0 {
		f.delay = delay
		f.kept = f.kept[:0]
		samples = samples[(len(samples)+1)/2:] // the first can still show the delay before
	}
	samples = lastOf(samples, patternLength)
	if f.kept == nil {
		f.kept = make([]keptSample, 0, patternLength)
	}
	older := copy(f.kept, lastOf(f.kept, patternLength-len(samples)))
	f.kept = f.kept[:older]
	for i := range samples {
		f.kept = append(f.kept, keptSample{packedRange: pack(samples[i].bounds()), skipped: samples[i].Skipped})
	}
}

// areKnown reports whether there are enough samples to aim by. If a later answer comes sooner than all of them,
// a slip puts the base too high, and without checks that would stay.
func (f *clientFrames) areKnown(noChecks bool) bool {
	if noChecks {
		return len(f.kept) >= patternLength/2
	}
	return len(f.kept) >= 2
}

// latest returns the bounds of the kept samples.
func (f *clientFrames) latest() []Sample {
	samples := make([]Sample, 0, patternLength)
	for _, s := range f.kept {
		samples = append(samples, Sample{Least: s.low(), Most: s.high()})
	}
	return samples
}

// aim returns the move that comes nearest to a search's next cut, and the cut that it makes.
func (f *clientFrames) aim(s *search, upperBounds bool, limits moveLimits) (move Move, cut time.Duration) {
	wanted := s.nextCut()
	frames, packets := f.frames(upperBounds)
	if s.missesEver > 0 && !s.isLevel() && !upperBounds && f.spread() > smallChange {
		packets = patternLength // the frames may have drifted since the newest sample
	}
	period := frames.width()
	fewest := f.fewestPackets(s, limits)
	if s.isLevel() || s.isGoodEnough(upperBounds) {
		limits.mostLater = min(limits.mostLater, limits.budget/time.Duration(fewest))
		limits.mostEarlier = min(limits.mostEarlier, limits.budget/time.Duration(fewest))
	}

	// A packet that leaves later has that much less time until the client's frame.
	later := frames.High - wanted
	if period > 0 && !upperBounds {
		later = (later%period+period-1)%period + 1
	}
	move.Shift = clamp(later, 0, limits.mostLater)
	cut = wanted + later - move.Shift

	// One that leaves earlier may make the frame before.
	earlier := min(period-later, limits.mostEarlier)
	earlierCut := wanted - (period - later - earlier)
	isNearer := wanted-earlierCut < cut-wanted || earlierCut == wanted && earlier < later
	if earlier > 0 && isNearer {
		move.Shift = -earlier
		cut = earlierCut
	}

	packets = min(packets, int((longestMove-limits.maxPing)/limits.gap), int(limits.budget/max(move.Shift.Abs(), 1)))
	if f.skips() && (packets-fewest)%2 != 0 {
		packets-- // so that it ends on the same kind of packet as the fewest would
	}
	if packets = max(packets, fewest); packets > 1 {
		move.For = min(time.Duration(packets)*limits.gap-limits.gap/2, longestMove)
	}
	return move, cut
}

// skips reports whether the client is slower than the server.
func (f *clientFrames) skips() bool { return f.kept[len(f.kept)-1].skipped > 0 }

// fewestPackets is how many a move must take so that its last one can show something.
func (f *clientFrames) fewestPackets(s *search, limits moveLimits) int {
	// Only the last moved packet can show a slip. If the client skips some, a move after a miss ends on the other kind.
	skips := f.skips()
	// A move's first packet cannot leave early if another of its flow is just before it.
	firstMayWait := s.movedEarlier && s.missesEver > 0 && limits.isBaseWide
	switch {
	case skips && s.missesEver%2 == 1:
		return 2
	case skips && firstMayWait:
		return 3
	case firstMayWait:
		return 2
	case s.unanswered > 0:
		return 2 // TCP may acknowledge only every second segment
	}
	return 1
}

// frames returns when two of the client's frames answer, counted from a packet's departure, and how many packets in
// a row have to be moved for one to meet them. With upper bounds alone, the earlier frame may be unknown.
func (f *clientFrames) frames(upperBounds bool) (frames Range, packets int) {
	if upperBounds && f.hasManyPhases() {
		return exactly(fastestOf(f.latest()).Most), patternLength
	}
	if upperBounds && f.spread() > smallChange {
		return exactly(fastestOf(f.latest()).Most), min(f.perRound/5, patternLength/2)
	}
	if upperBounds {
		soonest := fastestOf(f.latest()).Most
		return Range{Low: soonest - f.period, High: soonest}, 1
	}
	newest := f.kept[len(f.kept)-1].bounds()
	shared := readRanges(f.latest())
	if keepsStep(shared, f.latest()) {
		// Jitter moves single frames, and a slip shows the next frame.
		offset := median(f.latest(), func(s Sample) time.Duration { return s.Most - newest.High })
		offset = clamp(offset, -smallChange, smallChange)
		width := median(f.latest(), func(s Sample) time.Duration { return s.bounds().width() })
		return Range{Low: newest.High - width, High: newest.High}.plus(offset), 1
	}
	return f.usualEnds(shared), min(int(newest.width()/max(shared.width(), resolution))+1, patternLength)
}

// usualEnds widens what the samples share to where its two frames usually are. Its own ends are their worst jitter.
func (f *clientFrames) usualEnds(shared Range) Range {
	var lows, highs []Sample
	for _, s := range f.latest() {
		if (s.Least - shared.Low).Abs() <= smallChange {
			lows = append(lows, s)
		}
		if (s.Most - shared.High).Abs() <= smallChange {
			highs = append(highs, s)
		}
	}
	if len(lows) == 0 || len(highs) == 0 {
		return shared
	}
	return Range{
		Low:  median(lows, func(s Sample) time.Duration { return s.Least }),
		High: median(highs, func(s Sample) time.Duration { return s.Most }),
	}
}

// spread is by how much the client's answers can differ.
func (f *clientFrames) spread() time.Duration { return f.spreadOfSoonest(1) }

// spreadOfSoonest is the same for the soonest of several answers. All of them are seldom among the slow ones.
func (f *clientFrames) spreadOfSoonest(of int) time.Duration {
	const (
		seldom = 0.03
		spikes = 1.0 / 6
	)
	if len(f.kept) < 2 {
		return 0
	}
	answers := slices.SortedFunc(slices.Values(f.latest()), func(a, b Sample) int { return cmp.Compare(a.Most, b.Most) })
	slowShare := max(spikes, math.Pow(seldom, 1/float64(of)))
	slow := answers[len(answers)-1-int(slowShare*float64(len(answers)))].Most
	n := time.Duration(len(answers))
	return (slow - answers[0].Most) * (n + 1) / (n - 1) // a few show only a part of it
}

// hasManyPhases reports whether a client that answers often has waits that differ by about a frame, as DDNet's does.
func (f *clientFrames) hasManyPhases() bool {
	return f.perRound >= patternLength/2 && f.spread() > usualFrame*3/4
}

// showsSlip reports whether the answers to a search's latest cut are all later than the client's frames explain.
func (f *clientFrames) showsSlip(s *search) bool {
	if f.hasManyPhases() && s.tries.packets < patternLength/3 {
		return false
	}
	explained := f.spreadOfSoonest(s.tries.packets)
	if s.isFinal {
		explained += explained / 2
	}
	return s.tries.leastLate > explained+smallChange/2
}

// wasHeldBack reports whether a packet that should leave earlier had to wait for another one of its flow.
// Then its answer is late by less than a frame, and says nothing about the cut.
func (f *clientFrames) wasHeldBack(s *search) bool {
	return s.movedEarlier && s.tries.leastLate < f.period-wireNoise-f.spread()
}

// notePeriod takes a slip. A client that answers at once has no period, and shows that by answering as it always does.
func (f *clientFrames) notePeriod(slip Range) {
	if len(f.kept) > 0 && f.spread() <= smallChange && (slip.High-fastestOf(f.latest()).Most).Abs() > smallChange {
		f.period = slip.width()
	}
}
