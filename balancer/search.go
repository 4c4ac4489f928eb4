package balancer

import "time"

// A search ends after so many answers in a row that did not narrow it, or twice as many moves without one.
const maxMisses = 4

// search bisects a range.
type search struct {
	bracket Range
	// expected, unless reach is 0, is where the base most likely is.
	// Cuts stay within reach of it, which grows each time that is wrong.
	expected, reach time.Duration
	// expectsBase says that this is the base so far.
	expectsBase bool
	// forgivesSlip says that the next slip above that base is ignored, since a packet that meets a stall slips too.
	forgivesSlip bool
	// isCheck says that nothing but time has put the base in doubt.
	isCheck bool
	// isFirst says that the base was wide when it began.
	isFirst bool
	// isFinal says that no check will follow, so that a false slip would stay.
	isFinal bool
	// resolution is the width at which it ends.
	resolution time.Duration

	// heldBack says that moving a packet earlier does not work in this flow.
	heldBack bool

	// cut and movedEarlier are those of the latest move.
	cut          time.Duration
	movedEarlier bool
	orderedAt    timestamp
	awaitsAnswer bool
	tries        tries

	// slipped says that some packet has, and justSlipped that the latest has.
	slipped, justSlipped bool
	misses, unanswered   int // in a row
	missesEver           int
}

// tries are the packets that were moved to one cut. If they meet the client's frames at many phases, a few may all
// have met a bad one, so the cut is tried until one makes it or many have not.
type tries struct {
	packets   int
	leastLate time.Duration
}

func (t *tries) add(packets int, late time.Duration) {
	if t.packets == 0 || late < t.leastLate {
		t.leastLate = late
	}
	t.packets += packets
}

// newSearch returns nil if the readings by themselves leave too little doubt.
func newSearch(t *tracker, unchecked, keepsStep bool) *search {
	s := &search{
		bracket:    consensusOf(lastOf(t.history, newestReadings)),
		resolution: resolution,
		isCheck:    !t.inDoubt && t.base.width() <= tolerance,
		isFirst:    t.base.width() > tolerance,
	}
	switch {
	case s.isFirst:
		s.bracket = t.base
	case unchecked && t.inDoubt:
		s.bracket = t.history.fastest().bounds()
	}
	hasLongFrames := !t.history.isYoung() && t.history.fastest().bounds().width() > usualFrame
	switch {
	case t.profile.upperBounds:
		return s.forUpperBounds(t, unchecked, keepsStep)
	case unchecked && t.inDoubt && s.bracket.distance(t.base) > smallChange:
		// The readings speak against the base too, so there is a result even if they leave nothing to search.
	case s.bracket.width() <= 2*resolution || s.isCheck && s.bracket.width() <= tolerance:
		return nil
	case t.base.width() > 2*resolution && s.meetsNarrowBase(t) && !unchecked:
		s.bracket = t.base // what an interrupted search has left
		s.isCheck = false
	case s.isCheck || hasLongFrames && s.meetsNarrowBase(t):
		// More often than not, a client's frames have shifted and its line has not.
		s.bracket = t.history.fastest().bounds()
		s.expectsBase = true
		s.forgivesSlip = true
		s.expected = t.point()
		s.reach = smallChange / 2
	}
	return s
}

// forUpperBounds starts from the top, since many clients answer at once. Then the first move slips.
func (s *search) forUpperBounds(t *tracker, unchecked, keepsStep bool) *search {
	floor := t.floor()
	if t.base.width() > tolerance {
		floor = t.base.High
	}
	if s.isCheck && !unchecked && floor-t.point() <= smallChange+t.history.wander() {
		return nil
	}
	// A cut below zero must slip, which tells a very near player from packets that are not held.
	s.bracket = Range{Low: max(floor-longestWait-smallChange, -smallChange), High: floor}
	s.reach = smallChange
	s.expected = floor
	if s.isCheck || keepsStep && t.base.width() <= tolerance {
		s.expectsBase = true
		s.expected = t.point()
	}
	return s
}

// waits leaves a round for an answer that is late. It also keeps moves out of each other's second where they matter.
func (s *search) waits(now timestamp, limits moveLimits) bool {
	needsPause := s.awaitsAnswer || s.isLevel() || limits.avoidSlips && s.justSlipped
	return needsPause && now.since(s.orderedAt) < 3*time.Second/2
}

func (s *search) nextCut() time.Duration {
	middle := s.bracket.middle()
	nearExpected := clamp(middle, s.expected-s.reach, s.expected+s.reach)
	if s.reach == 0 || !s.isInside(nearExpected) {
		return middle
	}
	return nearExpected
}

func (s *search) isInside(cut time.Duration) bool { return s.bracket.Low < cut && cut < s.bracket.High }

// isUseful is false for a move whose limits leave its cut too near an end of the bracket.
func (s *search) isUseful(move Move, cut time.Duration) bool {
	nearMiddle := (cut - s.bracket.middle()).Abs() <= s.bracket.width()*3/8
	return move.Shift != 0 && ((cut-s.nextCut()).Abs() <= resolution/2 || nearMiddle)
}

func (s *search) order(move Move, cut time.Duration, now timestamp) {
	s.cut = cut
	s.movedEarlier = move.Shift < 0
	s.orderedAt = now
	s.awaitsAnswer = true
	s.unanswered++
}

// takeAnswer narrows the bracket. If the moved packets contradict each other, the later one has met jitter or a spike.
func (s *search) takeAnswer(shown Range) {
	before := s.bracket
	if shown.width() < 0 {
		shown = Range{Low: shown.High - smallChange/2, High: min(shown.Low, shown.High+smallChange)}
	}
	if s.forgivesSlip && shown.Low > s.expected+resolution/2 {
		s.forgivesSlip = false
		shown.Low = s.bracket.Low
	}
	if shown.Low <= s.bracket.High { // or else the packet was lost, or met a spike
		s.bracket = s.bracket.narrowed(shown)
	}
	s.justSlipped = s.bracket.Low > before.Low
	s.slipped = s.slipped || s.justSlipped
	s.unanswered = 0
	s.tries = tries{}
	s.misses++
	if before.width()-s.bracket.width() > resolution/3 {
		s.misses = 0
	}
	s.missesEver += min(s.misses, 1)
	if s.misses > 0 || !s.holdsExpected() {
		s.widenReach()
	}
}

// widenReach goes by even steps where slips are costly. Then one slip leaves little to bisect.
func (s *search) widenReach() {
	growth := 2 * s.reach
	if s.isFinal {
		growth = min(growth, 2*smallChange)
	}
	s.reach += growth
}

// needsMoreTries reports whether an answer has shown nothing, and more at the same cut may.
func (s *search) needsMoreTries(shown Range) bool {
	return shown.contains(s.bracket) && s.tries.packets < patternLength*2/3
}

func (s *search) holdsExpected() bool {
	return s.reach > 0 && s.bracket.distance(exactly(s.expected)) <= resolution/2
}

func (s *search) meetsNarrowBase(t *tracker) bool {
	return t.base.width() <= tolerance && t.base.distance(s.bracket) <= resolution
}

// holdsPoint reports whether the base counts as one figure, and the bracket holds that.
func (s *search) holdsPoint(t *tracker) bool {
	return t.base.width() <= tolerance && s.bracket.distance(exactly(t.point())) <= resolution
}

// lowestLikely is the lowest likely base. A line is no faster than it was, unless the bracket shows that.
func (s *search) lowestLikely(t *tracker) time.Duration {
	if t.atLeast > s.bracket.High+smallChange {
		return s.bracket.Low
	}
	return clamp(t.atLeast, s.bracket.Low, s.bracket.High)
}

// isLevel reports whether nothing speaks against the base so far. Then the player must notice nothing.
func (s *search) isLevel() bool { return s.expectsBase && s.holdsExpected() }

// isGoodEnough reports whether the player can be levelled on the bracket as it is.
func (s *search) isGoodEnough(upperBounds bool) bool {
	if upperBounds {
		return s.slipped && s.bracket.width() <= tolerance*2/3
	}
	return s.bracket.width() <= tolerance/2 // from here on, the budget may leave no useful move
}

func (s *search) isDone() bool {
	asExpected := s.holdsExpected() && s.reach <= smallChange && s.bracket.width() <= 2*s.reach+resolution
	isAtNoise := s.misses > 1 && s.bracket.width() <= smallChange
	return asExpected || isAtNoise || s.bracket.width() <= s.resolution || s.misses >= maxMisses
}

// neverSlips reports whether the answers have come ever sooner: the client waits very long, or no packet is held.
func (s *search) neverSlips(floor time.Duration) bool {
	return !s.slipped && floor-s.bracket.High > usualFrame && !s.isLevel()
}
