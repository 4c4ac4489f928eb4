package balancer

import (
	"slices"
	"time"
)

const (
	// The first base rests on so many rounds with samples, so that a spike is not taken for it.
	firstFloorRounds = 3
	// A round trip this near the base has no wait in it.
	floorMargin = 2 * time.Millisecond
	// Until a sweep has shown how long a client waits, it is taken to be up to a frame at 50 Hz.
	assumedWait = 20 * time.Millisecond
)

// floorFilter turns samples that have only an upper bound into a base. They may come as seldom as every few
// seconds. Each is the round trip plus the client's wait for its next frame, so the base is their lowest.
//
// A client in step with the server always waits equally long. A sweep takes that wait out.
type floorFilter struct {
	// lowest has the lowest sample of each of the last rounds that had any.
	lowest     []time.Duration
	lastSample timestamp
	// unconfirmedFall says that the last such round was left out.
	unconfirmedFall bool

	known bool
	// base has a width while a sweep is due.
	base rttRange
	// confirmedAt is when a sample or a sweep last showed the base.
	confirmedAt timestamp
	// stamped is the player's delay now, and confirmedUnder the one under which a sample last showed the base.
	stamped, confirmedUnder time.Duration
	// longestWait is the most that a round's lowest sample is known to have had in it.
	longestWait time.Duration
	sweep       sweep

	// first is the base from before any delay could mislead.
	first           rttRange
	notAppliedSince timestamp
}

// observe takes in a round. Prompt says that the samples have no wait in them.
func (f *floorFilter) observe(seen *observation, prompt bool) {
	retry := f.notApplied() && seen.now.since(f.notAppliedSince) > notAppliedRetry
	if retry || seen.now.since(f.lastSample) > estimateLifetime {
		*f = floorFilter{}
	}
	if len(seen.Samples) == 0 {
		return
	}
	f.lastSample = seen.now
	f.stamped = seen.Stamped
	if seen.stampedButNotHeld() && !prompt {
		return // they are timed from departures that did not happen
	}

	latest := fastestOf(seen.Samples).Most
	// An acknowledgement can be taken for that of a later copy. So a large fall must show twice in a row.
	f.unconfirmedFall = f.known && latest < f.base.high-assumedWait && !f.unconfirmedFall
	if f.unconfirmedFall {
		return
	}
	if latest < 0 {
		f.noteNotApplied(seen.now)
		return
	}
	f.lowest = appendKeepingLast(f.lowest, latest, lastingWindows)
	switch {
	case f.notApplied():
	case f.known:
		f.follow(seen.now, latest)
	case len(f.lowest) >= firstFloorRounds:
		f.known = true
		f.doubt(seen.now)
		f.first = f.base
	}
	if prompt {
		f.base.low = f.base.high
		f.longestWait = 0
		f.confirmedUnder = f.stamped
	}
}

// follow lets the base fall at once. To rise, it takes a lasting change.
func (f *floorFilter) follow(now timestamp, latest time.Duration) {
	fall := f.base.high - latest
	f.base.high = min(f.base.high, latest)
	f.base.low = min(f.base.low, latest)
	if fall >= -floorMargin {
		f.confirmedAt = now
		f.confirmedUnder = f.stamped
	}
	if f.sweep.active() {
		f.advanceSweep(now, latest)
		return
	}

	rise := slices.Min(f.lowest) - f.base.high
	beyondAnyWait := rise > f.possibleWait()+floorMargin
	// A line can become slower unseen, if the wait becomes shorter by as much.
	longUnconfirmed := rise > floorMargin && now.since(f.confirmedAt) > probeLifetime
	switch {
	case beyondAnyWait || longUnconfirmed:
		f.doubt(now)
		f.longestWait = clamp(rise, f.longestWait, longestSweep) // unless the sweep finds a slower line
	case fall > 2*floorMargin && f.longestWait > floorMargin:
		f.base.low = max(0, latest-f.longestWait) // the faster line's sample has a wait in it too
	}
}

func (f *floorFilter) advanceSweep(now timestamp, latest time.Duration) {
	ended := f.sweep.advance(latest)
	if !ended {
		return
	}
	if f.base.width() > floorMargin {
		f.longestWait = 0
	}
	// A wider range comes of a spike.
	if waits := f.sweep.seen.width(); waits <= longestSweep {
		f.longestWait = max(f.longestWait, waits)
	}
	f.base.low = f.base.high
	f.confirmedAt = now
	f.stopSweep()
}

// possibleWait allows for a wait that no sweep has seen, if another delay may have shifted the client's.
func (f *floorFilter) possibleWait() time.Duration {
	if (f.stamped - f.confirmedUnder).Abs() > sameDelay {
		return max(f.longestWait, assumedWait)
	}
	return f.longestWait
}

// doubt widens the base up to the recent samples, until a sweep has found how much of them is the client's wait.
func (f *floorFilter) doubt(now timestamp) {
	f.base.high = slices.Min(f.lowest)
	f.base.low = max(f.base.low, f.base.high-max(f.longestWait, assumedWait))
	f.confirmedAt = now
}

// noteNotApplied is for a packet that was answered before it was due to leave.
// Earlier ones may have seemed fast for the same reason, so the base goes back.
func (f *floorFilter) noteNotApplied(now timestamp) {
	if f.known && !f.notApplied() {
		f.notAppliedSince = now
		f.base = f.first
		f.sweep = sweep{}
	}
}

func (f *floorFilter) notApplied() bool { return f.notAppliedSince != never }

// sweepDelay returns the wanted delay, or the one that a sweep needs in this round.
// Only call it for a player who will get that delay, and stopSweep for any other.
func (f *floorFilter) sweepDelay(wanted time.Duration) time.Duration {
	if !f.sweepIsDue() {
		f.stopSweep()
		return wanted
	}
	// A sweep keeps to the delay that it began at, unless that has become much too long.
	if !f.sweep.active() || wanted < f.sweep.start-assumedWait {
		f.sweep = newSweep(wanted)
	}
	return f.sweep.delay()
}

func (f *floorFilter) sweepIsDue() bool {
	return f.sweep.active() || f.base.width() > 0 && !f.notApplied()
}

func (f *floorFilter) stopSweep() { f.sweep = sweep{} }

// recent returns the round trip of the last few rounds, if that is clearly slower than the base.
func (f *floorFilter) recent() time.Duration {
	if len(f.lowest) == 0 {
		return f.base.high
	}
	least := slices.Min(lastOf(f.lowest, windowRounds)) - f.possibleWait()
	if least <= f.base.high+floorMargin {
		return f.base.high
	}
	return least
}

func (f *floorFilter) estimate(source Source) estimate {
	if !f.known {
		return estimate{}
	}
	return estimate{source: source, base: f.base.high, low: f.base.low, high: f.base.high, notApplied: f.notApplied()}
}
