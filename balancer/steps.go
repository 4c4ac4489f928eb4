package balancer

import "time"

// An unsteady line misleads a search, and changes before one ends. Yet a client in step shows only the packets that
// miss its frame, so its readings alone would raise the base and never lower it. Such a base is followed in steps:
// each round a packet is moved so that it just makes a frame at the base. Slips raise the base, and the others lower it.

// With larger steps the base is restless. With smaller ones it is late for a line's bad minute.
const baseStep = time.Millisecond

// needsSteps reports whether the line is unsteady, and the readings of its client say little.
func needsSteps(t *tracker) bool {
	unsteady := t.mean.isUnsteady(t.history.newest().at)
	if !unsteady || t.profile.upperBounds || t.base.width() > tolerance && !t.mean.varying {
		return false
	}
	var wide int
	for _, r := range t.history {
		if r.bounds().width() > wideGap {
			wide++
		}
	}
	return wide > historyLength/3 // in a bad minute, late packets make most readings narrow
}

// noteHiddenJitter takes a search that ends a little beside a known base for a sign of an unsteady line.
// Jitter that stays between two of the client's frames shows in no reading.
func noteHiddenJitter(t *tracker, found Range) {
	isKnown := t.base.width() <= tolerance && t.mean.rounds >= longRunRounds/3 // a steady line's first base can be off too
	off := (found.middle() - t.point()).Abs()
	if isKnown && found.width() <= tolerance && off > smallChange && off < 2*tolerance {
		t.mean.unsteadyAt = t.history.newest().at
	}
}

// nextStep returns the move that tests the base, or none if the limits do not allow it.
func (p *prober) nextStep(t *tracker, limits moveLimits) Move {
	p.search = nil
	t.inDoubt = false
	if !p.frames.areKnown(false) {
		return Move{}
	}
	base := t.point()
	test := &search{
		bracket:     Range{Low: base - smallChange, High: base + smallChange},
		expectsBase: true,
		expected:    base,
		reach:       resolution,
	}
	limits.narrowTo(t, test)
	move, cut := p.frames.aim(test, false, limits)
	if !test.isInside(cut) {
		return Move{}
	}
	move.For = min(move.For, limits.gap*3/2) // two packets, since this goes on for minutes
	p.awaitsStep = true
	return move
}

// takeStep leaves out samples without a bound near the base. Those have met another of the client's frames.
func (p *prober) takeStep(t *tracker, moved []Sample) {
	p.awaitsStep = false
	up, down := stepSizes(t.mean.varying)
	base := t.point()
	for _, s := range moved {
		switch {
		case s.Least > base-smallChange:
			base += up
		case s.Most < base+tolerance: // it made the frame, and its answer may have been late on the way back
			base -= down
		}
	}
	t.setBase(exactly(base))
}

// stepSizes are uneven, since even steps would find the line's median. Unless the line varies, the base is all that its
// mean rests on, and has to be higher. If it varies, a base that comes down late hides the faster packets.
func stepSizes(varying bool) (up, down time.Duration) {
	if varying {
		return baseStep, baseStep * 3 / 2
	}
	return baseStep * 3 / 2, baseStep
}
