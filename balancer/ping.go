package balancer

import (
	"slices"
	"time"
)

const (
	// A delay that differs by less than this is the same delay.
	sameDelay = time.Millisecond
	// Differences this small between reported pings are noise, and change nothing.
	pingDeadBand = 3 * time.Millisecond
	// A change counts once it has been seen for longer than a spike of this length could be.
	longestSpike = 2200 * time.Millisecond
	// The median of so many pings makes a reading.
	pingsPerReading = 3
)

// pingFilter turns one player's reported pings into their base round trip.
//
// A ping shows our delay late, so only pings whose whole window had one delay count. It also
// shows it in steps, or not at all if the hold has failed. So when a reading falls short of our
// own change, the shortfall is put down as hidden delay. It is not taken for a better line,
// which would make us add more, and more.
type pingFilter struct {
	stamped      time.Duration // the delay on the player's packets
	stampedSince timestamp
	pings        []time.Duration // the last few under this delay
	lastPoll     timestamp       // the last that gave a ping

	known        bool
	lastReading  time.Duration
	readingDelay time.Duration // the stamped delay under which lastReading was taken

	base        time.Duration // what the player's delay is chosen for
	hiddenDelay time.Duration // how much of our delay readings may lack without lowering base
	drift       time.Duration // a moving average of the readings' small differences from base
	farOffSince timestamp     // since when they have differed from it by much

	overshot        bool // our last raise showed as more than it was
	mayBeInflated   bool
	notAppliedSince timestamp
}

// observe takes in a round. Delayed says whether the player has an automatic delay.
func (f *pingFilter) observe(seen *observation, delayed bool) {
	ping := &seen.Ping
	valid := ping.Valid
	if seen.Stamped > 0 && seen.Stamped+f.base+ping.Step >= ping.Limit {
		// A manual lag has put the player beyond what the game can measure. What we knew stands.
		valid = false
		f.lastPoll = seen.polledAt
	}
	if f.outdated(seen.polledAt, valid) {
		*f = pingFilter{}
	}
	if (seen.Stamped-f.stamped).Abs() > sameDelay || seen.stampedButNotHeld() {
		f.stamped = seen.Stamped
		f.stampedSince = seen.now
		f.pings = nil
	}

	if !valid || seen.polledAt <= f.lastPoll {
		return
	}
	f.lastPoll = seen.polledAt
	if seen.polledAt.since(f.stampedSince) < ping.Window {
		return // the game still averages over an earlier delay
	}
	f.pings = appendKeepingLast(f.pings, ping.RTT, pingsPerReading)
	if len(f.pings) < pingsPerReading-1 {
		return
	}

	f.addReading(f.medianPing(), seen)
	f.mayBeInflated = delayed && f.stamped > 0
	f.checkApplied(seen)
}

// outdated reports whether the player has to be measured from the start.
func (f *pingFilter) outdated(polledAt timestamp, validPing bool) bool {
	silent := !validPing && polledAt.since(f.lastPoll) > estimateLifetime
	retry := f.notApplied() && polledAt.since(f.notAppliedSince) > notAppliedRetry
	return f.known && (silent || retry)
}

// medianPing lets what we expected stand in for a third ping, so that two suffice if they agree.
// A newcomer's first pings are often high, so we expect 0 of them, and the lower one counts.
func (f *pingFilter) medianPing() time.Duration {
	var pings [pingsPerReading]time.Duration
	n := copy(pings[:], f.pings)
	if n < len(pings) && f.known {
		pings[n] = f.lastReading + f.stamped - f.readingDelay
	}
	slices.Sort(pings[:])
	return pings[len(pings)/2]
}

// addReading moves the base as far as a reading justifies.
func (f *pingFilter) addReading(reading time.Duration, seen *observation) {
	step := seen.Ping.Step
	impliedBase := reading - f.stamped
	delayChange := f.stamped - f.readingDelay
	delayChanged := delayChange.Abs() > sameDelay

	if f.known {
		f.hiddenDelay = f.nextHiddenDelay(reading, step)
	}
	if delayChanged {
		readsHigh := f.known && impliedBase > f.base+pingDeadBand
		f.overshot = readsHigh && (delayChange > 0 || f.overshot)
	}

	// A fall counts only as far as hidden delay does not explain it.
	if impliedBase < f.base {
		impliedBase = min(impliedBase+f.hiddenDelay, f.base)
	}
	offset := max(0, impliedBase) - f.base

	// Within a step of our own change, the offset is the game's rounding. There is no spike to wait out.
	fromRounding := delayChanged && offset.Abs() > pingDeadBand && offset.Abs() <= step+pingDeadBand
	if !f.known || fromRounding {
		f.moveBase(offset)
	} else {
		f.followLine(offset, reading, seen)
	}

	f.known = true
	f.lastReading = reading
	f.readingDelay = f.stamped
}

// nextHiddenDelay judges how much of a reading's shortfall is our own delay, and not a better line.
func (f *pingFilter) nextHiddenDelay(reading, step time.Duration) time.Duration {
	impliedBase := reading - f.stamped
	shortfall := max(0, f.base-impliedBase)
	delayChange := f.stamped - f.readingDelay
	raised := delayChange > sameDelay
	lowered := delayChange < -sameDelay

	switch {
	case impliedBase < -step: // no line is that good
		return shortfall
	case raised && reading-f.lastReading < delayChange/2: // most of the raise did not show
		return min(shortfall, f.hiddenDelay+delayChange)
	case raised:
		return 0
	case lowered && f.overshot: // back down the same step: stay here
		return min(shortfall, step)
	case lowered || shortfall < f.hiddenDelay/2:
		return min(shortfall, f.hiddenDelay)
	}
	return f.hiddenDelay
}

// followLine moves the base for a large offset that outlasts a spike. Near the edge of a step
// a steady line reads up to half a step either way, so a small offset must last longer.
func (f *pingFilter) followLine(offset, reading time.Duration, seen *observation) {
	ping := &seen.Ping
	large := ping.Step/2 + 2*pingDeadBand
	if offset.Abs() <= large {
		f.farOffSince = never
		f.followDrift(offset, ping.Step)
		return
	}

	if f.farOffSince == never {
		f.farOffSince = seen.polledAt
	}
	outlastsSpike := seen.polledAt.since(f.farOffSince) > ping.Window+longestSpike
	newestPingAgrees := (ping.RTT - reading).Abs() <= large // the median lags behind
	if outlastsSpike && newestPingAgrees {
		f.moveBase(offset)
	}
}

// followDrift averages small offsets, and moves the base once they add up to more than noise.
func (f *pingFilter) followDrift(offset, step time.Duration) {
	const averagedReadings = 16
	f.drift += (offset - f.drift) / averagedReadings
	if f.drift.Abs() > pingDeadBand+step/8 {
		f.base = max(0, f.base+f.drift)
		f.drift = 0
	}
}

func (f *pingFilter) moveBase(offset time.Duration) {
	f.base += offset
	f.drift = 0
	f.farOffSince = never
}

// checkApplied notes since when readings have lacked more of our delay than rounding can hide.
func (f *pingFilter) checkApplied(seen *observation) {
	rounding := seen.Ping.Step + pingDeadBand
	shortfall := f.base + f.readingDelay - f.lastReading
	switch {
	case f.hiddenDelay <= rounding || shortfall <= rounding:
		f.notAppliedSince = never
	case !f.notApplied():
		f.notAppliedSince = seen.polledAt
	}
}

func (f *pingFilter) notApplied() bool { return f.notAppliedSince != never }

func (f *pingFilter) estimate() estimate {
	if !f.known {
		return estimate{}
	}
	// No more can be hidden than we add. The rest was a better line after all.
	improvement := max(0, f.hiddenDelay-f.readingDelay)
	base := max(0, f.base-improvement)
	return estimate{
		source:        Rcon,
		base:          base,
		low:           base,
		high:          f.base,
		mayBeInflated: f.mayBeInflated,
		notApplied:    f.notApplied(),
	}
}
