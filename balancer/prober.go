package balancer

import "time"

const (
	// A base is worth knowing to within this.
	resolution = 600 * time.Microsecond
	// This takes in a client that sends 15 packets a second, the fewest that Quake 3 allows.
	longestFrame = 72 * time.Millisecond
	// A line can move within a wide range unseen, so the base is checked this often. A new one is checked sooner.
	checkInterval = time.Minute
)

// prober narrows a base that the readings leave wide, because the client always waits equally long before it
// answers. It moves a packet so that it just makes one of the client's frames if the round trip is below
// some cut, and slips to the next if not. The player's delay stays as it is.
type prober struct {
	frames  clientFrames
	search  *search
	checkAt timestamp
	// room is how far the player has to stay below max_ping, so that the search can move their packets.
	room time.Duration
	// unchecked says that the latest search has changed the base, or put it in doubt.
	unchecked bool
	// blocked says that the latest search was abandoned.
	blocked bool
	// awaitsStep says that the latest move is from nextStep.
	awaitsStep bool
}

// observe takes in a round's samples, after the tracker has.
func (p *prober) observe(t *tracker, unmoved, moved []Sample) {
	p.frames.observe(unmoved, t.delay, t.inDoubt && !t.history.isYoung())
	if p.awaitsStep && len(moved) > 0 && !t.notApplied() && needsSteps(t) {
		p.takeStep(t, moved)
	}
	if t.inDoubt || t.notApplied() || t.mean.varying {
		p.search = nil
	}
	s := p.search
	if s == nil || t.history.newest().low() > s.bracket.High {
		return // a moved packet of this round may be late for the same reason as the others
	}

	switch {
	case t.profile.upperBounds:
		s.bracket.High = max(s.bracket.Low, min(s.bracket.High, t.floor()))
	case t.base.width() > tolerance:
		s.bracket = s.bracket.narrowed(t.base) // the readings go on narrowing it too
	case s.isFirst && s.bracket.width() > tolerance:
		s.expectsBase = true // the readings were faster, so a search that fails must not undo that
	}
	if len(moved) > 0 && p.awaitsAnswer() {
		p.takeMoved(moved, t.profile.upperBounds)
	}
	if s.slipped {
		t.atLeast = s.bracket.Low
	}
	switch {
	case s.isDone():
		p.finish(t)
	case s.isGoodEnough(t.profile.upperBounds) && !s.isCheck && !s.holdsPoint(t):
		t.setBase(s.bracket) // the last steps need not keep anyone waiting
	}
}

// takeMoved tells the search what the samples of its moved packets say about the base.
func (p *prober) takeMoved(moved []Sample, upperBounds bool) {
	s := p.search
	shown := moved[0].bounds()
	for _, sample := range moved {
		shown = shown.intersect(sample.bounds())
	}
	if !upperBounds {
		s.takeAnswer(shown)
		return
	}

	// Without a lower bound, a slip shows only in how late the answers are.
	s.tries.add(len(moved), shown.High-s.cut)
	shown.Low = min(s.bracket.Low, shown.High)
	switch {
	case !p.frames.showsSlip(s):
	case p.frames.wasHeldBack(s):
		s.heldBack = true
	default:
		shown.Low = s.cut
		p.frames.notePeriod(shown)
	}
	if p.frames.hasManyPhases() && s.needsMoreTries(shown) {
		s.unanswered = 0
		return
	}
	s.takeAnswer(shown)
}

// noteAnswer says that the latest move is over, whether or not its samples are of any use.
func (p *prober) noteAnswer() {
	if p.search != nil {
		p.search.awaitsAnswer = false
	}
}

// awaitsAnswer reports whether the moved packets' samples are the search's own.
func (p *prober) awaitsAnswer() bool { return p.search != nil && p.search.unanswered > 0 }

// forgetMove keeps the samples of a move that is not the search's own from being taken for its answer.
func (p *prober) forgetMove() {
	if p.search != nil {
		p.search.unanswered = 0
	}
}

// next returns this round's move, which is zero for none.
func (p *prober) next(t *tracker, now timestamp, limits moveLimits) Move {
	if needsSteps(t) {
		return p.nextStep(t, limits)
	}
	p.awaitsStep = false
	if p.checkAt == never {
		p.checkAt = now + timestamp(checkInterval)
	}
	if p.search == nil && p.searchIsDue(t, now, limits.avoidSlips) && isSearchable(t) {
		p.search = newSearch(t, p.unchecked, p.frames.period > 0)
		p.unchecked = false
		p.checkAt = now + timestamp(checkInterval)
		if p.search == nil && t.inDoubt {
			p.checkAt = now + timestamp(checkInterval/10) // stalls can make the first readings agree on a wrong base
		}
		p.blocked = false
		p.room = 0
		t.inDoubt = false
	}
	s := p.search
	if s == nil || limits.mustWait || s.waits(now, limits) || !p.frames.areKnown(limits.avoidSlips) {
		return Move{}
	}

	if limits.avoidSlips {
		s.isFinal = true
		s.resolution = clamp(p.frames.spread()/2, smallChange, usualFrame/2) // below that, slips are mostly chance
	}
	move, cut := p.aim(t, limits)
	switch {
	case s.isUseful(move, cut) && s.unanswered < 2*maxMisses:
		s.order(move, cut, now)
		return move
	case limits.added > 0 && p.room < longestWait && t.base.width() > tolerance && !s.isUseful(move, cut):
		p.room += usualFrame
	default:
		p.abandon(t)
	}
	return Move{}
}

// searchIsDue has no checks where slips are costly, and there a known base is searched no more often than others are
// checked. A client whose frames drift puts it in doubt all the time.
func (p *prober) searchIsDue(t *tracker, now timestamp, avoidSlips bool) bool {
	checkIsDue := now >= p.checkAt
	if avoidSlips {
		return t.inDoubt && (checkIsDue || t.base.width() > tolerance)
	}
	return t.inDoubt || checkIsDue
}

// aim keeps the moved packet within max_ping, with one exception. An undelayed player whose range reaches
// above that can be told from a slower one only by a packet that leaves later. Unless that
// slips, the game has its answer no later than any other packet's.
func (p *prober) aim(t *tracker, limits moveLimits) (move Move, cut time.Duration) {
	s := p.search
	limits.narrowTo(t, s)
	move, cut = p.frames.aim(s, t.profile.upperBounds, limits)
	if !s.isUseful(move, cut) && t.delay < usualFrame { // with more, a packet can leave earlier instead
		limits.budget = largestBudget * time.Second / limits.gap
		move, cut = p.frames.aim(s, t.profile.upperBounds, limits)
	}
	if s.isUseful(move, cut) || s.isCheck || limits.added > 0 || s.bracket.Low >= limits.maxPing {
		return move, cut
	}
	limits.mostLater = min(longestWait, limits.maxAdded)
	return p.frames.aim(s, t.profile.upperBounds, limits)
}

// isSearchable is false if no move could shorten the client's wait, or if the base would be of no use.
func isSearchable(t *tracker) bool {
	return !t.mean.varying && !t.history.fastest().unknownWait && t.history.fastest().bounds().width() <= longestFrame
}

// stop is for a player whose packets must not be moved. What their search has found so far stays,
// and it starts again when they may.
func (p *prober) stop(t *tracker) {
	s := p.search
	p.search = nil
	if s == nil || s.isCheck {
		return
	}
	t.inDoubt = true
	if t.profile.upperBounds && s.slipped && t.base.width() > tolerance {
		t.setBase(s.bracket)
	}
}

// abandon ends a search that the limits do not allow, or that gets no answers.
// If that leaves the base in doubt, it is tried again before long.
func (p *prober) abandon(t *tracker) {
	s := p.search
	p.search = nil
	switch {
	case !t.profile.upperBounds && s.bracket.width() <= tolerance && s.meetsNarrowBase(t):
		t.vote(s.bracket) // the search and the readings may each know one end better
		return
	case s.expectsBase && s.bracket.distance(t.base) <= smallChange:
		return
	case t.profile.upperBounds && !s.slipped:
		t.setBase(Range{Low: s.lowestLikely(t), High: t.floor()}) // or perhaps no packet is held
	default:
		t.setBase(s.bracket)
	}
	p.checkAt = t.history.newest().at + timestamp(checkInterval/10)
	p.blocked = true
}

// finish gives the tracker a search's result.
func (p *prober) finish(t *tracker) {
	s := p.search
	p.search = nil
	found := s.bracket
	if t.profile.upperBounds {
		found.Low = found.High
	}
	if !s.isFirst {
		noteHiddenJitter(t, found)
	}

	switch {
	case t.profile.upperBounds && s.neverSlips(t.floor()):
		t.setBase(Range{Low: s.bracket.Low, High: t.floor()})
		p.blocked = true
		return
	case s.isLevel() && (s.slipped || found.Low-s.expected <= smallChange+t.history.wander()):
		return
	case s.expectsBase && found.width() > tolerance && found.distance(t.base) <= smallChange:
		// The answers were too few or too late to speak against the base.
	case s.isCheck && !t.profile.upperBounds && found.distance(t.base) > smallChange:
		t.inDoubt = true // one lost packet can mislead a search, so it takes another
		p.unchecked = true
		return
	case !t.profile.upperBounds && found.width() <= tolerance && (s.isCheck || found.contains(t.base)):
		t.vote(found) // on a jittery line, each search is a little off
	default:
		t.setBase(found)
	}
	if s.slipped {
		t.proveApplied()
	}
	if found.width() <= tolerance || s.slipped {
		p.unchecked = true
		p.checkAt = t.history.newest().at + timestamp(checkInterval/10)
	}
}

// narrowing reports whether a search is running, or about to.
func (p *prober) narrowing(t *tracker) bool {
	return !p.blocked && (p.search != nil || t.inDoubt && isSearchable(t))
}

// sameDelay allows for a delay that the kernel has not quite reached.
func sameDelay(a, b time.Duration) bool { return (a - b).Abs() <= resolution/2 }
