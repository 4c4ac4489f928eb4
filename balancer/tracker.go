package balancer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A tracker keeps so many readings: enough to see a change last, and what came before it.
	historyLength = 12
	// So many of them stand for the line as it is now.
	newestReadings = 4
	// A base is the consensus of so many readings that had a say in it. On a jittery line their median is
	// within some tenths of a millisecond.
	baseVotes = 24
	// Clocks drift and queues come and go by less than this in a spike's time.
	smallChange = 2 * time.Millisecond
	// A line that improves just as we add delay looks like a delay that is not applied.
	// Measuring from the start after this long tells the two apart.
	notAppliedRetry = 2 * time.Minute
)

// tracker follows one player's base through the readings of one source.
// It alone decides what is a spike, what is a change, and whether our delay has any effect.
type tracker struct {
	profile profile
	history []reading // the oldest first
	// delay is the one on the player's packets. So many readings in a row have had about restingDelay.
	delay, restingDelay time.Duration
	atRest              int

	base  Range
	votes []Range
	// inDoubt says that the line may have moved within the range of its readings. A prober clears it.
	inDoubt bool
	// startedDelayed says that the base was taken while the player had a delay, and so may have some of that in it.
	startedDelayed bool
	mean           meanFilter

	// proven is the base as it was when the delay was last seen to be in effect.
	proven delayedRange
	// followedDelay says that the readings have stayed where they were through a large change of the delay.
	followedDelay   bool
	notAppliedSince timestamp
	// doubted is what the readings showed when the delay first seemed to have no effect.
	doubted delayedRange
}

// delayedRange is a round trip, less the delay under which it was measured.
type delayedRange struct {
	Range
	delay time.Duration
}

// assume gives a tracker without readings what is known of the base already. The first reading can overrule it.
func (t *tracker) assume(base Range) {
	t.setBase(base)
}

// add takes in a reading, and the delay under which it was taken.
func (t *tracker) add(r reading, delay time.Duration) {
	if len(t.history) == 0 && t.isImpossible(r.Range) {
		return
	}
	t.remember(r, delay)
	agrees := t.votes != nil && !allBeyond([]Range{r.Range}, t.accepted(t.wander())) && !t.isImpossible(r.Range)
	switch {
	case len(t.history) == 1 && !agrees:
		t.restart(r.Range)
	case len(t.history) == 1:
		t.vote(r.Range)
		t.proveApplied()
		t.inDoubt = t.inDoubt || t.base.width() > tolerance
	case t.notApplied():
		t.checkAgain(r, agrees)
	case agrees:
		t.confirm(r)
	default:
		t.followChange(r)
		if t.profile.keepsBase {
			t.vote(r.Range)
		}
	}
}

func (t *tracker) remember(r reading, delay time.Duration) {
	t.history = appendKeepingLast(t.history, r, historyLength)
	t.delay = delay
	t.atRest++
	if (delay - t.restingDelay).Abs() > smallChange {
		t.restingDelay = delay
		t.atRest = 0 // this reading may have some of both
	}
}

// sameDelay allows for a delay that the kernel has not quite reached.
func sameDelay(a, b time.Duration) bool { return (a - b).Abs() <= resolution/2 }

// accepted is where a reading has to reach to agree with the base. The slack allows for a line that wanders.
func (t *tracker) accepted(slack time.Duration) Range {
	return Range{Low: t.base.Low - t.profile.below - slack, High: t.base.High + t.profile.margin + slack}
}

// isYoung reports whether there are too few readings to tell what is usual for the line.
func (t *tracker) isYoung() bool { return len(t.history) <= historyLength/2 }

// isImpossible reports whether packets seem to be answered before they leave.
func (t *tracker) isImpossible(r Range) bool { return r.High < -t.profile.noise }

// wander is the usual difference between one reading and the next.
func (t *tracker) wander() time.Duration {
	if t.isYoung() {
		return 0
	}
	steps := make([]time.Duration, 0, historyLength)
	for i := 1; i < len(t.history); i++ {
		steps = append(steps, t.history[i].High-t.history[i-1].High)
	}
	return median(steps, time.Duration.Abs)
}

// confirm takes in a reading that agrees with the base.
func (t *tracker) confirm(r reading) {
	if t.provesDelay(r.Range) {
		t.followedDelay = true
		t.proveApplied()
	}
	t.vote(r.Range)
	if t.base.width() > tolerance || t.shift(t.lasting()) == 0 {
		return
	}
	t.atRest = 1
	t.inDoubt = true
	if t.profile.source == Rcon {
		t.restart(r.Range) // no move can check a ping
	}
}

// provesDelay reports whether a reading could not have come about, had the delay stayed as it was when last proven.
func (t *tracker) provesDelay(r Range) bool {
	raise := t.delay - t.proven.delay
	noise := t.profile.margin + smallChange + t.wander()
	if t.atRest == 0 || raise.Abs() <= 2*noise {
		return false
	}
	if t.profile.source == Rcon && r.Low+raise > t.proven.Low+noise {
		return true // a staircase has stepped up
	}
	return r.plus(raise).distance(t.proven.Range) > noise
}

// vote lets a range narrow the base, or pull it a little.
func (t *tracker) vote(r Range) {
	if t.profile.upperBounds {
		t.followFloor(r)
		return
	}
	if r.contains(t.base) {
		return
	}
	t.votes = append(lastOf(t.votes, baseVotes-1), r)
	all := make(bounds, 0, 2*baseVotes)
	for _, vote := range t.votes {
		all = all.with(vote)
	}
	voted := all.consensus(0)
	switch {
	case !t.profile.keepsBase:
		t.base = voted.notNegative()
	case len(t.votes) >= historyLength/2 && voted.distance(t.base) > t.profile.margin:
		t.changeTo(voted)
	}
}

// followFloor lets upper bounds lower the base at once. What may be jitter counts only for some seconds.
func (t *tracker) followFloor(r Range) {
	found := t.votes[0]
	jitter := min(2*t.wander(), smallChange)
	if found.width() > tolerance || !t.isYoung() && found.High-r.High > smallChange+jitter {
		t.inDoubt = t.inDoubt || found.Low > r.High // a faster line's reading has a wait in it too
		found.High = min(found.High, r.High)
		found.Low = min(max(found.Low, r.Low), found.High)
		t.setBase(found)
		return
	}
	if floor := max(0, t.floor(newestReadings)); floor <= found.High+jitter {
		t.base = Range{Low: min(found.Low, floor), High: floor}
	}
}

// floor returns the lowest upper bound of so many of the newest readings, but for those that are too low to believe.
func (t *tracker) floor(readings int) time.Duration {
	floor := max(t.newest().High, t.base.High)
	for _, r := range lastOf(t.history, readings) {
		if r.High >= t.accepted(0).Low {
			floor = min(floor, r.High)
		}
	}
	return floor
}

// lasting returns the newest readings that together outlast a spike, or nil if there are too few.
func (t *tracker) lasting() []reading {
	const fewest = 3
	newest := t.history[len(t.history)-1].at
	for i := len(t.history) - fewest; i >= 0; i-- {
		outlastsSpike := newest.since(t.history[i].at) > longestSpike+t.profile.window
		// Chance keeps a varying line on one side for longer.
		if outlastsSpike && !t.mean.varying || i == 0 && len(t.history) == historyLength {
			return t.history[i:]
		}
	}
	return nil
}

// allBeyond is the test for a change: every reading lies to the same side of a range.
func allBeyond(readings []Range, r Range) bool {
	higher := func(shown Range) bool { return shown.Low > r.High }
	lower := func(shown Range) bool { return shown.High < r.Low }
	return len(readings) > 0 && (all(readings, higher) || all(readings, lower))
}

// shift returns how far the newest readings have all moved from those before them, under one delay, or 0.
// That shows a change which is too small to contradict the base.
func (t *tracker) shift(newest []reading) time.Duration {
	steady := lastOf(t.history, t.atRest)
	earlier := steady[:max(0, len(steady)-len(newest))]
	if len(newest) == 0 || len(earlier) < 2 {
		return 0
	}
	high := func(r reading) time.Duration { return r.High }
	was := median(earlier, high)
	highs := make([]Range, 0, historyLength)
	for _, r := range newest {
		highs = append(highs, exactly(r.High))
	}
	noise := t.profile.noise + t.wander()
	if !allBeyond(highs, Range{Low: was - noise, High: was + noise}) {
		return 0
	}
	return median(newest, high) - was
}

// followChange takes in a reading that contradicts the base. Unless others do too, it is a spike.
func (t *tracker) followChange(r reading) {
	fell := r.High < t.base.Low
	evidence := t.lasting()
	slack := t.wander()
	switch {
	case !fell || t.mean.varying:
	case t.profile.fallReadings > 0:
		evidence = lastOf(t.history, t.profile.fallReadings)
		slack *= 3
	case t.isYoung():
		evidence = lastOf(t.history, 1) // a newcomer's first round trips are often long
	}

	ranges := make([]Range, 0, historyLength)
	shown := make(bounds, 0, 2*historyLength)
	for _, e := range evidence {
		ranges = append(ranges, e.Range)
		shown = shown.with(e.Range)
	}
	if allBeyond(ranges, t.accepted(slack)) || len(ranges) > 0 && all(ranges, t.isImpossible) {
		t.changeTo(shown.consensus(0))
	}
}

// changeTo takes a lasting change for the new base, unless it comes of packets that are not held.
// Those seem to come back sooner by just the delay that we added. To believe them would make us add more, and more.
func (t *tracker) changeTo(shown Range) {
	raise := t.delay - t.proven.delay
	fallMatchesRaise := shown.plus(raise).distance(t.proven.Range) <= min(raise/2, t.profile.noise+t.profile.margin+t.wander())
	lacksRaise := shown.High < t.base.Low && raise > smallChange && fallMatchesRaise
	if !lacksRaise && !t.isImpossible(shown) {
		t.restart(shown)
		return
	}
	t.notAppliedSince = t.newest().at
	t.doubted = delayedRange{Range: shown, delay: t.delay}
	t.setBase(t.proven.Range)
	if t.profile.upperBounds {
		t.setBase(exactly(t.proven.High))
	}
}

// checkAgain takes in a reading while the delay seems to have no effect. It has been halved since.
func (t *tracker) checkAgain(r reading, agrees bool) {
	lowered := t.doubted.delay - t.delay
	explained := (r.High - t.doubted.High - lowered).Abs() <= max(lowered/3, t.profile.noise)
	switch {
	case explained:
	case agrees && r.High >= t.base.Low-t.profile.noise:
		t.notAppliedSince = never
	case t.atRest > 0 && !t.isImpossible(r.Range) && r.distance(t.doubted.Range) <= lowered/3:
		t.restart(r.Range) // the delay works, and the line had become faster
	}
	if t.notApplied() && r.at.since(t.notAppliedSince) > notAppliedRetry {
		*t = tracker{profile: t.profile}
	}
}

// restart drops what is known of the line, but for this: a slower line is no faster than it was, and the reverse.
func (t *tracker) restart(shown Range) {
	switch {
	case len(t.history) == 1:
	case shown.middle() > t.base.middle():
		shown.Low = clamp(t.base.Low, shown.Low, shown.High)
	case t.profile.upperBounds && t.base.width() <= tolerance:
		shown.Low = shown.High // until a probe knows better, the target need not fall further
	default:
		shown.High = clamp(t.base.High, shown.Low, shown.High)
	}
	t.mean.noteChange(t.base.middle(), shown.middle(), t.newest().at)
	t.startedDelayed = t.delay > 0 && (t.startedDelayed || shown.High > t.base.High)
	t.setBase(shown)
	t.proveApplied()
	t.inDoubt = true
	t.atRest = min(t.atRest, 1)
}

func (t *tracker) setBase(base Range) {
	t.base = base.notNegative()
	t.votes = append(t.votes[:0], t.base)
}

func (t *tracker) proveApplied() {
	t.proven = delayedRange{Range: t.base, delay: t.delay}
	t.notAppliedSince = never
}

func (t *tracker) notApplied() bool { return t.notAppliedSince != never }

func (t *tracker) newest() reading { return t.history[len(t.history)-1] }

// isNarrowWithin reports whether the base is narrow, and meets a range.
func (t *tracker) isNarrowWithin(r Range) bool {
	return t.base.width() <= tolerance && t.base.distance(r) <= resolution
}

// point is the best single figure for the base.
func (t *tracker) point() time.Duration {
	if t.profile.upperBounds {
		return t.base.High
	}
	return t.base.middle()
}

// shown returns what the readings of the last seconds share.
func (t *tracker) shown() Range {
	all := make(bounds, 0, historyLength)
	for _, r := range lastOf(t.history, newestReadings) {
		all = all.with(r.Range)
	}
	return all.consensus(0)
}

// fastest returns the lowest of the newest readings, which no spike has raised.
func (t *tracker) fastest() reading {
	return slices.MinFunc(lastOf(t.history, newestReadings), func(a, b reading) int { return cmp.Compare(a.High, b.High) })
}

func (t *tracker) estimate() estimate {
	if len(t.history) == 0 {
		return estimate{}
	}
	e := estimate{
		source:      t.profile.source,
		base:        t.point(),
		low:         t.base.Low,
		high:        t.base.High,
		uncertainty: t.base.width(),
		provisional: len(t.history) < t.profile.firstReadings,
		notApplied:  t.notApplied(),
		halveDelay:  t.notApplied() && t.doubted.width() <= tolerance,
	}
	switch {
	case t.mean.varying && !t.notApplied():
		return t.mean.published.estimate(e.source)
	case e.uncertainty <= tolerance:
		e.low = e.base
		e.high = e.base
	}
	return e
}
