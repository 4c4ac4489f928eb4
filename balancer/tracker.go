package balancer

import "time"

const (
	// A base is the consensus of so many readings that had a say in it. On a jittery line their median is
	// within some tenths of a millisecond.
	baseVotes = 24
	// Clocks drift and queues come and go by less than this in a spike's time.
	smallChange = 2 * time.Millisecond
)

// tracker follows one player's base through the readings of one source.
// It alone decides what is a spike, what is a change, and whether our delay has any effect.
type tracker struct {
	profile profile
	history history
	// delay is the one on the player's packets. So many readings in a row have had about restingDelay.
	delay, restingDelay time.Duration
	atRest              int

	base  Range
	votes []packedRange
	// atLeast is the newest lower bound that a handshake or a slip has shown. Upper bounds give none of their own.
	atLeast time.Duration
	// inDoubt says that the line may have moved within the range of its readings. A prober clears it.
	inDoubt bool
	// startedDelayed says that the base was taken while the player had a delay, and so may have some of that in it.
	startedDelayed bool
	mean           meanFilter

	// proven is the base as it was when the delay was last seen to be in effect.
	proven delayedRange
	// sinceProof counts the readings in a row that have stayed at the base, from one that proved a large change on.
	sinceProof      int
	notAppliedSince timestamp
	// doubted is what the readings showed when the delay first seemed to have no effect.
	doubted delayedRange
}

// add takes in a reading, and the delay under which it was taken.
func (t *tracker) add(r reading, delay time.Duration) {
	shown := r.bounds()
	if len(t.history) == 0 && t.profile.isImpossible(shown) {
		return
	}
	t.remember(r, delay)
	agrees := t.votes != nil && t.reachesBase(shown) && !t.profile.isImpossible(shown)
	t.countSinceProof(shown)
	switch {
	case len(t.history) == 1 && !agrees:
		t.restart(shown)
	case len(t.history) == 1:
		t.vote(shown)
		t.proveApplied()
		t.inDoubt = t.inDoubt || t.base.width() > 2*resolution
	case t.notApplied():
		t.checkAgain(r, agrees)
	case agrees:
		t.confirm(shown)
	default:
		t.followChange(shown)
		if t.profile.keepsBase {
			t.vote(shown)
		}
	}
}

// accepted is where a reading has to reach to agree with the base. The slack allows for a line that wanders.
func (t *tracker) accepted(slack time.Duration) Range {
	return Range{Low: t.base.Low - t.profile.largestFall - slack, High: t.base.High + t.profile.margin + slack}
}

// reachesBase tries without the wander first. That is mostly enough, and finding it takes a sort.
func (t *tracker) reachesBase(r Range) bool {
	return r.distance(t.accepted(0)) == 0 || r.distance(t.accepted(t.history.wander())) == 0
}

// confirm takes in a reading that agrees with the base.
func (t *tracker) confirm(shown Range) {
	if t.provesDelay(shown) {
		t.sinceProof = 1
		t.proveApplied()
	}
	if t.atRest > historyLength && !t.mean.varying {
		t.proveApplied() // a raise that is too small to prove would have shown its failure by now
	}
	t.vote(shown)
	if t.base.width() > tolerance || t.shift(t.lasting()) == 0 {
		return
	}
	t.atRest = 1
	t.inDoubt = true
	if t.profile.source == Rcon {
		t.restart(shown) // no move can check a ping
	}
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
	t.votes = appendKeepingLast(t.votes, pack(r), baseVotes)
	all := make(bounds, 0, 2*baseVotes)
	for _, vote := range t.votes {
		all = all.with(vote.bounds())
	}
	voted := all.consensus(0)
	switch {
	case !t.profile.keepsBase && t.base.width() <= tolerance && voted.width() > tolerance:
		t.base = voted.narrowed(t.base) // votes on one end have pushed out those on the other, which still hold
	case !t.profile.keepsBase || t.base.width() > tolerance: // a wide one is from before the game's frame was known
		t.base = voted.notNegative()
	case len(t.votes) >= historyLength/2 && voted.distance(t.base) > t.profile.margin:
		t.changeTo(voted)
	}
}

// followFloor lets upper bounds lower the base at once. Where they are many, jitter lowers it only for some seconds.
func (t *tracker) followFloor(r Range) {
	found := t.votes[0].bounds()
	jitter := min(2*t.history.wander(), smallChange)
	isFaster := !t.history.isYoung() && found.High-r.High > smallChange+jitter
	if isFaster || found.width() > tolerance || t.history.newest().sparse {
		t.inDoubt = t.inDoubt || found.Low > r.High+smallChange // a faster line's reading has a wait in it too
		found.High = min(found.High, r.High)
		found.Low = min(max(found.Low, r.Low), found.High)
		t.setBase(found)
		return
	}

	floor := t.floor()
	if floor > found.High+tolerance || floor > found.High && t.history.fastest().unknownWait {
		floor = found.High // the rest is the client's wait
	}
	floor = clamp(floor, 0, found.High+jitter)
	t.base = Range{Low: min(found.Low, floor), High: floor}
}

// followChange takes in a reading that contradicts the base. Unless others do too, it is a spike.
func (t *tracker) followChange(shown Range) {
	fell := shown.High < t.base.Low
	evidence := t.lasting()
	slack := t.history.wander()
	switch {
	case !fell || t.mean.varying:
	case t.profile.fallReadings > 0:
		evidence = lastOf(t.history, int(t.profile.fallReadings))
		slack *= 3 // so few readings have to be further off
	case t.history.isYoung():
		evidence = lastOf(t.history, 1) // a newcomer's first round trips are often long
	}

	if len(evidence) == 0 {
		return
	}
	impossible := func(e reading) bool { return t.profile.isImpossible(e.bounds()) }
	if allBeyond(evidence, t.accepted(slack)) || all(evidence, impossible) {
		t.changeTo(consensusOf(evidence))
	}
}

// changeTo takes a lasting change for the new base, unless it comes of packets that are not held.
func (t *tracker) changeTo(shown Range) {
	if t.lacksDelay(shown) {
		t.doubtDelay(shown)
	} else {
		t.restart(shown)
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
	t.mean.noteChange(t.base.middle(), shown.middle(), t.history.newest().at)
	t.startedDelayed = t.delay > 0 && (t.startedDelayed || shown.High > t.base.High)
	for i, r := range t.history {
		if r.bounds().distance(shown) <= varyingScatter {
			t.history[i].scatter = 0 // they were far from the old base, which says nothing about the line
		}
	}
	t.setBase(shown)
	t.proveApplied()
	t.inDoubt = true
	t.atRest = min(t.atRest, 1)
	if t.profile.rare {
		t.history = lastOf(t.history, 1) // among so few readings, a few changes would pass for the line's wander
	}
}

func (t *tracker) setBase(base Range) {
	t.base = base.notNegative()
	t.votes = append(t.votes[:0], pack(t.base))
}

// point is the best single figure for the base.
func (t *tracker) point() time.Duration {
	if t.profile.upperBounds {
		return t.base.High
	}
	return t.base.middle()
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
		provisional: len(t.history) < int(t.profile.firstReadings),
		notApplied:  t.notApplied(),
		halveDelay:  t.notApplied() && t.doubted.width() <= tolerance,
	}
	switch {
	case (t.mean.varying || needsSteps(t)) && !t.notApplied():
		return t.mean.published.estimate(e.source)
	case e.uncertainty <= tolerance:
		e.low = e.base
		e.high = e.base
	}
	return e
}
