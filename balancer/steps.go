package balancer

import "time"

// An unsteady line misleads a search, and changes before one ends. Yet a client in step shows only the packets that
// miss its frame, so its readings alone would raise the base and never lower it. Such a base is followed in steps:
// each round a packet is moved so that it just makes a frame at the base. Slips raise the base, and the others lower it.

const (
	// With larger steps the base is restless. With smaller ones it is late for a line's bad minute.
	baseStep = time.Millisecond
	// A line counts as unsteady for so long after it last was. Poor Wi-Fi is calm for a minute or two at a time.
	unsteadyFor = 4 * time.Minute
)

// needsSteps reports whether the line is unsteady, and the readings of its client say little.
func needsSteps(t *tracker) bool {
	unsteady := t.mean.unsteadyAt != never && t.history.newest().at.since(t.mean.unsteadyAt) < unsteadyFor
	if !unsteady || t.profile.upperBounds || t.base.width() > tolerance && !t.mean.varying {
		return false
	}
	return median(t.history, func(r reading) time.Duration { return r.bounds().width() }) > wideGap
}

// nextStep returns the move that tests the base, or none if the limits do not allow it.
func (p *prober) nextStep(t *tracker, limits moveLimits) Move {
	p.search = nil
	t.inDoubt = false
	if len(p.frames.kept) < 2 {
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
	base := t.point()
	for _, s := range moved {
		switch {
		case s.Least > base-smallChange:
			base += baseStep
		case s.Most < base+smallChange:
			base -= baseStep
		}
	}
	t.setBase(exactly(base))
}
