package balancer

import "time"

const (
	// This takes in a client that sends 15 packets a second, the fewest that Quake 3 allows.
	widestProbe = 72 * time.Millisecond
	// A probe of up to this, for 60 packets a second, is too small to be felt.
	smallProbe = 18 * time.Millisecond
	// There is nothing to gain below this.
	narrowestProbe = 2 * wireResolution
	// What a probe has found is trusted for this long.
	probeLifetime = 2 * time.Minute
	// A change of target can spoil a probe, so it gets several tries.
	maxProbeTries = 3
	// The clocks of a client and a server drift apart by less than this in a spike's time.
	phaseJump = 1500 * time.Microsecond
)

// probe narrows the range of a client that keeps step with the server. The ends of such a range are the
// times of two of the client's packets, and a change of delay moves both by as much. Each step moves one
// end to the middle of the base, so the next samples tell in which half the round trip lies.
type probe struct {
	endedAt timestamp
	period  micros
	// earlier is what the probe before this one found, or 0.
	earlier micros
	// arrivals are those of two of the client's packets, from when the server sent its own. They are zero if unknown.
	arrivals    rttRange
	phaseJumped bool
	// stepsLeft is 0 while no probe runs.
	stepsLeft, tries uint8
	// misses counts the steps since the base was last narrowed by much, from its firstWidth to width.
	misses            uint8
	firstWidth, width micros
}

func (p *probe) active() bool { return p.stepsLeft > 0 }

// outdated reports whether the line may have moved since the probe. A large probe is repeated only on a sign of that.
func (p *probe) outdated(now timestamp, latest rttRange) bool {
	return !p.active() && now.since(p.endedAt) > probeLifetime && (latest.width() <= smallProbe || p.phaseJumped)
}

// followPhase notices when the client's packets begin to arrive at another time, as they do when the line changes.
func (p *probe) followPhase(windows []rttRange, delay time.Duration, steadyRounds int32) {
	if len(windows) == 0 || steadyRounds < lastingWindows+windowRounds {
		return
	}
	latest := windows[len(windows)-1]
	atRest := func(w rttRange) bool {
		return (w.low-latest.low).Abs() <= phaseJump && (w.high-latest.high).Abs() <= phaseJump
	}
	if latest.width() <= smallProbe || !all(windows, atRest) {
		return
	}
	arrivals := latest.plus(delay)
	// Another delay can make it the client's next packet, or the one before, that acknowledges.
	shift := min(
		(arrivals.middle() - p.arrivals.middle()).Abs(),
		(arrivals.low-p.arrivals.high).Abs()/2,
		(arrivals.high-p.arrivals.low).Abs()/2,
	)
	p.phaseJumped = p.phaseJumped || p.arrivals != rttRange{} && shift > phaseJump
	p.arrivals = arrivals
}

// needed is true once for any range that a small probe can narrow, and again while the range stays wide.
func (p *probe) needed(base, window rttRange) bool {
	if window.width() > widestProbe || p.tries >= maxProbeTries {
		return false
	}
	worthOneTry := base.width() > narrowestProbe && window.width() <= smallProbe
	return base.width() > narrowRange || p.tries == 0 && worthOneTry
}

// start takes the longest period to allow for, which is also the most that the probe changes the delay by.
func (p *probe) start(base rttRange, period time.Duration) {
	p.period = toMicros(period)
	p.tries++
	p.misses = 0
	p.firstWidth = toMicros(base.width())
	p.width = p.firstWidth
	p.stepsLeft = 1 // the first is often spoiled by a new delay
	if p.earlier != 0 {
		p.stepsLeft += 2
	}
	for width := base.width(); width > narrowestProbe; width /= 2 {
		p.stepsLeft++
	}
}

// delay returns the whole delay for this step. The latest range was seen under the previous delay. The result is
// within one period of the wanted delay, and at most a millisecond above it where there is room below.
func (p *probe) delay(base, latest rttRange, previous, wanted time.Duration) time.Duration {
	period := min(latest.width(), p.period.duration())
	if period <= 0 {
		return wanted
	}
	halving := previous + latest.high - p.divider(base)
	least := max(0, wanted-period+min(period/2, time.Millisecond))
	return least + ((halving-least)%period+period)%period
}

// divider is where the next step cuts the base. Most lines have not moved, which two steps show.
func (p *probe) divider(base rttRange) time.Duration {
	const margin = wireResolution * 3 / 2
	earlier := p.earlier.duration()
	for _, beside := range []time.Duration{earlier - margin, earlier + margin} {
		if earlier != 0 && base.low < beside-wireResolution && beside+wireResolution < base.high {
			return beside
		}
	}
	return base.middle()
}

// advance goes on to the next step, or ends the probe when none is left or the range is narrow enough.
func (p *probe) advance(now timestamp, base rttRange) {
	const maxMisses = 4
	if !p.active() {
		return
	}
	p.stepsLeft--
	p.misses++
	if base.width() <= p.width.duration()*3/4 {
		p.misses = 0
		p.width = toMicros(base.width())
	}
	if p.active() && base.width() > narrowestProbe && p.misses < maxMisses {
		return
	}

	p.stepsLeft = 0
	p.endedAt = now
	if p.width == p.firstWidth {
		p.tries = maxProbeTries // the client times its packets by ours, so no delay shifts its wait
	}
}
