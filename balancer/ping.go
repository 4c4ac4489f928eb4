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
	// A game's smoothed ping starts high, and has come down after so many readings.
	settlingReadings = 10
)

// pingFilter turns one player's reported pings into the range of their base round trip.
//
// A ping shows our delay late, so only pings whose whole window had one delay count. The first reading
// under a new delay can only narrow the range: whatever else it shows may be the game's rounding. The line
// has changed when later readings move away from that first one.
type pingFilter struct {
	stamped      time.Duration // the delay on the player's packets
	stampedSince timestamp
	pings        []time.Duration // the last few under this delay
	lastPoll     timestamp       // the last that gave a ping

	known, mayBeInflated bool
	// readings counts up to settlingReadings.
	readings uint8
	base     rttRange
	// unprobed is the base before any reading under another delay narrowed it.
	unprobed rttRange
	frame    time.Duration // what the game rounds to, or 0

	// Readings should stay at expected while the delay is expectedAt.
	expected, expectedAt time.Duration
	drift                time.Duration // a moving average of their small differences from it
	farOffSince          timestamp     // since when they have differed from it by much

	probes          pingProbes
	notAppliedSince timestamp
	// While the delay seems not to be applied, doubted was the last reading, under the delay doubtedAt.
	doubted, doubtedAt time.Duration
}

// observe takes in a round. Delayed says whether the player has an automatic delay.
func (f *pingFilter) observe(seen *observation, delayed bool) {
	ping := &seen.Ping
	valid := ping.Valid
	if seen.Stamped > 0 && seen.Stamped+f.base.high+ping.Step >= ping.Limit {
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
	if len(f.pings) < f.pingsNeeded() {
		return
	}

	f.probes.countReading(seen.now)
	baseMoved := f.addReading(f.medianPing(), seen)
	f.mayBeInflated = delayed && (f.mayBeInflated || baseMoved && f.stamped > 0)
}

// outdated reports whether the player has to be measured from the start.
func (f *pingFilter) outdated(polledAt timestamp, validPing bool) bool {
	silent := !validPing && polledAt.since(f.lastPoll) > estimateLifetime
	retry := f.notApplied() && polledAt.since(f.notAppliedSince) > notAppliedRetry
	return f.known && (silent || retry)
}

func (f *pingFilter) delayChanged() bool { return (f.stamped - f.expectedAt).Abs() > sameDelay }

// pingsNeeded is higher for a reading that narrows the range, since that lasts.
// One of so many pings is free of a spike.
func (f *pingFilter) pingsNeeded() int {
	if f.known && f.delayChanged() && f.base.width() > 0 {
		return pingsPerReading
	}
	return pingsPerReading - 1
}

// medianPing lets what we expected stand in for a third ping, so that two suffice if they agree.
// A newcomer's first pings are often high, so we expect 0 of them, and the lower one counts.
func (f *pingFilter) medianPing() time.Duration {
	var pings [pingsPerReading]time.Duration
	n := copy(pings[:], f.pings)
	if n < len(pings) && f.known {
		pings[n] = f.expected + f.stamped - f.expectedAt
	}
	slices.Sort(pings[:])
	return pings[len(pings)/2]
}

// addReading reports whether the base has moved to where this reading puts it.
func (f *pingFilter) addReading(reading time.Duration, seen *observation) (baseMoved bool) {
	ping := &seen.Ping
	f.readings = min(f.readings+1, settlingReadings)
	if !f.known {
		f.known = true
		f.base = f.baseShownBy(reading, ping)
		f.unprobed = f.base
		f.expect(reading, ping)
		return true
	}

	if f.notApplied() && f.followsLowerDelay(reading) {
		f.notAppliedSince = never
		f.moveBase(reading, reading-f.doubted, ping)
		return true
	}
	possible := ping.readingsOf(f.base.plus(f.stamped))
	f.checkApplied(reading, possible, seen)
	if f.notApplied() {
		f.doubted = reading
		f.doubtedAt = f.stamped
		return false
	}
	if f.isSettlingDown(reading, ping) {
		f.moveBase(reading, reading-f.expected, ping)
		return true
	}
	if !f.delayChanged() && !f.probes.active {
		return f.followLine(reading, f.expected, seen)
	}

	nearest := clamp(reading, possible.low, possible.high)
	if (reading - nearest).Abs() > largeOffset(ping) {
		return f.followLine(reading, nearest, seen)
	}
	if f.showsLowerBase(reading, ping) {
		f.moveBase(reading, reading-nearest, ping)
		return false // a base that has only fallen has none of our delay in it
	}
	if f.probeShowsNoRounding() {
		f.narrow(rttRange{low: reading, high: reading}.plus(-f.stamped))
	} else {
		f.narrow(f.baseShownBy(reading, ping))
	}
	f.expect(nearest, ping)
	return false
}

// isSettlingDown reports whether an early exact ping of a player without a delay is clearly below their first.
// The slowest player's would otherwise keep everyone else too slow for half a minute.
func (f *pingFilter) isSettlingDown(reading time.Duration, ping *Ping) bool {
	undelayed := f.stamped == 0 && f.expectedAt == 0
	return f.readings < settlingReadings && ping.isExact() && undelayed && reading < f.expected-pingDeadBand
}

// showsLowerBase reports whether an exact ping has risen by most of a new delay, but clearly not by all of it.
// Then the earlier pings were too high. Each such correction is under half the one before, so they cannot add up.
func (f *pingFilter) showsLowerBase(reading time.Duration, ping *Ping) bool {
	missing := f.base.low + f.stamped - reading
	return ping.isExact() && missing > pingDeadBand && missing < (f.stamped-f.expectedAt)/2
}

// baseShownBy allows for each of the rounded pings behind a reading, so that neither a spike nor noise misleads.
func (f *pingFilter) baseShownBy(reading time.Duration, ping *Ping) rttRange {
	roundTrips := rttRange{low: reading, high: reading}
	if isStaircase(ping.frame()) {
		roundTrips.low = ping.roundTripsOf(slices.Min(f.pings)).low
		roundTrips.high = ping.roundTripsOf(min(slices.Max(f.pings), roundUp(reading, ping.frame()))).high
	}
	return roundTrips.plus(-f.stamped).notNegative()
}

// narrow keeps what the base shares with a range, or else its nearer end.
func (f *pingFilter) narrow(shown rttRange) {
	f.base = rttRange{
		low:  clamp(shown.low, f.base.low, f.base.high),
		high: clamp(shown.high, f.base.low, f.base.high),
	}
}

// expect sets the reading that later ones under this delay are compared with.
func (f *pingFilter) expect(reading time.Duration, ping *Ping) {
	f.expected = reading
	f.expectedAt = f.stamped
	f.frame = ping.frame()
	f.drift = 0
	f.farOffSince = never
}

// largeOffset is more than a steady line shows. Near the edge of a step, that reads up to half a step either way.
func largeOffset(ping *Ping) time.Duration { return ping.Step/2 + 2*pingDeadBand }

// followLine moves the base for a large offset that outlasts a spike, or for small ones that add up to more than noise.
func (f *pingFilter) followLine(reading, expected time.Duration, seen *observation) (baseMoved bool) {
	const averagedReadings = 16
	ping := &seen.Ping
	offset := reading - expected
	if offset.Abs() <= largeOffset(ping) {
		f.farOffSince = never
		f.drift += (offset - f.drift) / averagedReadings
		if f.drift.Abs() <= pingDeadBand+ping.Step/8 {
			return false
		}
		f.moveBase(reading, offset, ping)
		return true
	}

	if f.farOffSince == never {
		f.farOffSince = seen.polledAt
	}
	outlastsSpike := seen.polledAt.since(f.farOffSince) > ping.Window+longestSpike
	newestPingAgrees := (ping.RTT - reading).Abs() <= largeOffset(ping) // the median lags behind
	if !outlastsSpike || !newestPingAgrees {
		return false
	}
	f.moveBase(reading, offset, ping)
	return true
}

// moveBase starts again from a reading. A slower line is still no faster than it was, and a faster one no slower.
func (f *pingFilter) moveBase(reading, offset time.Duration, ping *Ping) {
	shown := f.baseShownBy(reading, ping)
	if offset > 0 {
		shown.low = clamp(f.base.low, shown.low, shown.high)
	} else {
		shown.high = clamp(f.base.high, shown.low, shown.high)
	}
	f.base = shown
	f.unprobed = shown
	f.expect(reading, ping)
}

// checkApplied notes since when readings have lacked more of our delay than rounding can hide.
// Taking that for a better line would make us add more, and more.
func (f *pingFilter) checkApplied(reading time.Duration, possible rttRange, seen *observation) {
	raise := f.stamped - f.expectedAt
	raiseIsMissing := (reading - f.expected).Abs() < raise/2
	noLineIsThatGood := reading < f.stamped-seen.Ping.Step
	switch {
	case reading >= possible.low-pingDeadBand:
		f.notAppliedSince = never
	case !f.notApplied() && (raiseIsMissing || noLineIsThatGood):
		f.notAppliedSince = seen.polledAt
	}
}

// followsLowerDelay reports whether a ping that is not rounded has fallen by as much as the delay.
// Then the delay does work, and the ping had only been too high before it.
func (f *pingFilter) followsLowerDelay(reading time.Duration) bool {
	fall := f.doubtedAt - f.stamped
	return !isStaircase(f.frame) && fall >= 2*pingDeadBand && (f.doubted-reading-fall).Abs() <= fall/3
}

func (f *pingFilter) notApplied() bool { return f.notAppliedSince != never }

func (f *pingFilter) estimate() estimate {
	if !f.known {
		return estimate{}
	}
	// Jitter blurs the place where a rounded ping steps.
	const blur = 3 * time.Millisecond
	high := f.base.high
	if isStaircase(f.frame) && f.base.width() > 0 {
		high += blur
	}
	return estimate{
		source:        Rcon,
		base:          f.base.middle(),
		low:           f.base.low,
		high:          high,
		mayBeInflated: f.mayBeInflated,
		notApplied:    f.notApplied(),
		halveDelay:    f.notApplied() && !isStaircase(f.frame),
	}
}
