package balancer

import "time"

// Packets that are not held seem to come back sooner, by just the delay that we added.
// To take that for a faster line would make us add more, and more.

// A line that improves just as we add delay looks the same. Measuring from the start after this long tells them apart.
const notAppliedRetry = 2 * time.Minute

// delayedRange is a round trip, less the delay under which it was measured.
type delayedRange struct {
	Range
	delay time.Duration
}

// isImpossible reports whether packets seem to be answered before they leave.
func (p *profile) isImpossible(r Range) bool { return r.High < -p.noise }

func (t *tracker) proveApplied() {
	t.proven = delayedRange{Range: t.base, delay: t.delay}
	t.notAppliedSince = never
}

func (t *tracker) notApplied() bool { return t.notAppliedSince != never }

// provesDelay reports whether a reading could not have come about, had the delay stayed as it was when last proven.
func (t *tracker) provesDelay(r Range) bool {
	raise := t.delay - t.proven.delay
	if t.atRest == 0 || raise.Abs() <= smallChange {
		return false
	}
	noise := t.profile.margin + smallChange + t.history.wander()
	if raise.Abs() <= 2*noise {
		return false
	}
	steppedUp := t.profile.source == Rcon && r.Low+raise > t.proven.Low+noise
	return steppedUp || r.plus(raise).distance(t.proven.Range) > noise
}

func (t *tracker) countSinceProof(r Range) {
	if t.sinceProof > 0 && r.distance(t.base) <= t.profile.noise {
		t.sinceProof++
	} else {
		t.sinceProof = 0
	}
}

// followedDelay reports whether the readings have stayed where they were, through a large change of the delay.
func (t *tracker) followedDelay() bool { return t.sinceProof >= newestReadings }

// lacksDelay is the test for a delay without effect: the readings have fallen by what was added since the last proof.
func (t *tracker) lacksDelay(shown Range) bool {
	raise := t.delay - t.proven.delay
	noise := min(raise/2, t.profile.noise+t.profile.margin+t.history.wander())
	fell := shown.High < min(t.base.Low, t.proven.Low)
	fellByRaise := fell && shown.plus(raise).distance(t.proven.Range) <= noise
	return fellByRaise && t.mayDoubt(raise) || t.profile.isImpossible(shown)
}

// mayDoubt reports whether a raise is worth a check, which costs the player half of their delay.
func (t *tracker) mayDoubt(raise time.Duration) bool {
	if t.profile.rare && t.proven.delay > smallChange {
		return false // each raise would be in doubt for long, so one proof has to do
	}
	// A small part of a delay does not fail alone. If all of it fails, the next raise is as large as the first.
	return raise > max(smallChange, t.proven.delay/4)
}

// doubtDelay goes back to the proven base, since later readings may have misled.
func (t *tracker) doubtDelay(shown Range) {
	t.notAppliedSince = t.history.newest().at
	t.doubted = delayedRange{Range: shown, delay: t.delay}
	t.setBase(t.proven.Range)
	if t.profile.upperBounds {
		t.setBase(exactly(t.proven.High))
	}
}

// checkAgain takes in a reading while the delay seems to have no effect. It may have been halved since.
func (t *tracker) checkAgain(r reading, agrees bool) {
	shown := r.bounds()
	lowered := t.doubted.delay - t.delay
	stillLacksDelay := (shown.High - t.doubted.High - lowered).Abs() <= max(lowered/3, t.profile.noise)
	switch {
	case stillLacksDelay:
	case agrees && shown.High >= t.base.Low-t.profile.noise:
		t.notAppliedSince = never
	case t.atRest > 0 && !t.profile.isImpossible(shown) && shown.distance(t.doubted.Range) <= lowered/3:
		t.restart(shown) // the delay works, and the line had become faster
	}
	if t.notApplied() && r.at.since(t.notAppliedSince) > notAppliedRetry {
		*t = tracker{profile: t.profile}
	}
}
