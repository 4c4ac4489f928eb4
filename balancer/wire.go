package balancer

import (
	"slices"
	"time"
)

const (
	// A change counts when so many windows in a row show it. A 2 s spike is in five.
	lastingWindows = 7
	// Windows that differ from the base by less than this agree with it.
	wireDeadBand = 750 * time.Microsecond
	// A base is worth knowing to within this.
	wireResolution = 300 * time.Microsecond
	// So many samples of a player's first round give a provisional base.
	provisionalSamples = 8
	// A range this narrow is taken for its middle.
	narrowRange = 3500 * time.Microsecond
	// Few samples alone can leave a range this wide. A player's own delay is chosen for its middle.
	sparseRange = 6 * time.Millisecond
	// Jitter can leave a narrowed base this far from the truth.
	probeError = 2500 * time.Microsecond
	// The wire has failed for a player once the game has measured more pings than this without a sample.
	maxPingsWithoutSample = 3
)

// wireFilter turns one player's samples into their base round trip.
//
// A client whose packets keep step with the server's always waits equally long before it
// acknowledges, so its samples leave a wide range. Each change of our delay shifts that wait,
// and the base keeps what all the ranges share.
type wireFilter struct {
	samples sampleHistory
	windows []rttRange // what each of the last few windows showed

	lastSample timestamp
	lastPoll   timestamp // the last that gave a ping and no sample

	provenDelay  time.Duration // the delay under which samples last agreed with the base
	stamped      time.Duration // the delay on the player's packets
	steadyRounds int32         // since it changed

	pingsWithoutSample uint8

	known bool
	base  rttRange
	// published follows base, but holds still during a probe. Before a base is known, it is the provisional one.
	published       rttRange
	probe           probe
	given           time.Duration // what probeDelay last returned
	notAppliedSince timestamp
}

func (f *wireFilter) observe(seen *observation) {
	f.steadyRounds++
	if (seen.Stamped - f.stamped).Abs() > wireDeadBand/4 {
		f.stamped = seen.Stamped
		f.steadyRounds = 0
	}
	if len(seen.Samples) == 0 {
		f.forgetIfOutdated(seen)
		return
	}
	f.lastSample = seen.now
	f.pingsWithoutSample = 0
	if seen.stampedButNotHeld() {
		f.samples = sampleHistory{} // they are timed from departures that did not happen
		return
	}

	window, ok := f.samples.add(seen.Samples, f.latestWindow())
	if !ok {
		if !f.known && len(seen.Samples) >= provisionalSamples {
			f.published = consensusOf(seen.Samples)
		}
		return
	}
	f.addWindow(seen.now, window)
	if seen.steady && f.steadyRounds > windowRounds {
		f.refine(window)
	}
	f.probe.advance(seen.now, f.base)
	if !f.probe.active() {
		f.published = f.base
	}
	if f.notApplied() && seen.now.since(f.notAppliedSince) > notAppliedRetry {
		*f = wireFilter{lastSample: seen.now}
	}
}

// forgetIfOutdated goes by the game's polls, so that nothing is forgotten while the whole server is silent.
func (f *wireFilter) forgetIfOutdated(seen *observation) {
	if seen.Ping.Valid && seen.polledAt > f.lastPoll {
		f.lastPoll = seen.polledAt
		f.pingsWithoutSample++
	}
	if f.pingsWithoutSample > maxPingsWithoutSample || seen.polledAt.since(f.lastSample) > estimateLifetime {
		*f = wireFilter{}
	}
}

// latestWindow is the zero range before the first.
func (f *wireFilter) latestWindow() rttRange {
	if len(f.windows) == 0 {
		return rttRange{}
	}
	return f.windows[len(f.windows)-1]
}

// addWindow narrows or confirms the base. To move it takes a lasting change.
func (f *wireFilter) addWindow(now timestamp, window rttRange) {
	f.windows = appendKeepingLast(f.windows, window, lastingWindows)

	overlap := f.base.intersect(window)
	delayJustChanged := f.steadyRounds <= windowRounds
	switch {
	case !f.known:
		f.start(now, window)
	case (delayJustChanged || f.probe.active()) && overlap.width() >= 0:
		f.base = overlap
	case !delayJustChanged && overlap.width() >= -wireDeadBand:
		f.confirmApplied()
	}
	if changed, ok := f.lastingChange(); ok {
		f.followChange(now, changed)
	}
}

// refine moves a narrow base a little towards a window that it lies outside of. Jitter
// leaves the first windows some tenths of a millisecond off, and many of them average that out.
func (f *wireFilter) refine(window rttRange) {
	const share = 8
	agrees := f.base.intersect(window).width() >= -wireDeadBand
	if !agrees || f.base.width() > narrowRange || f.probe.active() {
		return
	}
	f.base.low += (clamp(f.base.low, window.low, window.high) - f.base.low) / share
	f.base.high += (clamp(f.base.high, window.low, window.high) - f.base.high) / share
}

// lastingChange returns the typical window, if all lie to one side of the base.
// A line that wanders has to be further off than a steady one.
func (f *wireFilter) lastingChange() (typical rttRange, ok bool) {
	if len(f.windows) < lastingWindows || !f.allWindowsBeyond(wireDeadBand) {
		return rttRange{}, false
	}
	typical = f.medianWindow()
	wander := f.medianOf(func(w rttRange) time.Duration { return (w.middle() - typical.middle()).Abs() })
	return typical, f.allWindowsBeyond(wireDeadBand + wander)
}

func (f *wireFilter) allWindowsBeyond(margin time.Duration) bool {
	higher := func(w rttRange) bool { return w.low > f.base.low+margin }
	lower := func(w rttRange) bool { return w.high < f.base.high-margin }
	return all(f.windows, higher) || all(f.windows, lower)
}

func (f *wireFilter) medianWindow() rttRange {
	return rttRange{
		low:  f.medianOf(func(w rttRange) time.Duration { return w.low }),
		high: f.medianOf(func(w rttRange) time.Duration { return w.high }),
	}
}

// medianOf returns the median of some figure of the windows.
func (f *wireFilter) medianOf(figure func(rttRange) time.Duration) time.Duration {
	figures := make([]time.Duration, 0, lastingWindows)
	for _, w := range f.windows {
		figures = append(figures, figure(w))
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}

// followChange takes a lasting change for the new base, unless it comes of packets that are not held.
func (f *wireFilter) followChange(now timestamp, changed rttRange) {
	overlap := f.base.intersect(changed)
	switch {
	case overlap.width() > wireDeadBand/2:
		f.base = overlap
	case changed.width() > narrowRange && overlap.width() >= -probeError:
		// The base was a little off. To take the whole of a wide range for it would move the delays by far more.
		nearest := clamp(f.base.middle(), changed.low, changed.high)
		f.base = rttRange{low: nearest, high: nearest}
	case !f.looksNotApplied(changed):
		f.confirmApplied()
		f.setBase(now, changed)
	case !f.notApplied():
		f.notAppliedSince = now
	}
}

// looksNotApplied knows that packets that are not held seem to come back sooner, by just the delay that we added.
func (f *wireFilter) looksNotApplied(changed rttRange) bool {
	fall := f.base.middle() - changed.middle()
	if fall <= 0 {
		return false
	}
	raise := f.stamped - f.provenDelay
	tolerance := narrowRange/2 + (f.base.width()+changed.width())/2
	fallMatchesRaise := raise > narrowRange && (fall-raise).Abs() <= tolerance
	return f.notApplied() || fallMatchesRaise || changed.high < 0
}

func (f *wireFilter) notApplied() bool { return f.notAppliedSince != never }

func (f *wireFilter) confirmApplied() {
	f.provenDelay = f.stamped
	f.notAppliedSince = never
}

// start sets the first base.
func (f *wireFilter) start(now timestamp, base rttRange) {
	f.known = true
	f.provenDelay = f.stamped
	f.setBase(now, base)
}

func (f *wireFilter) setBase(now timestamp, base rttRange) {
	f.base = base
	f.published = base
	f.probe = probe{endedAt: now}
}

// probeDelay returns the wanted delay, or the one that a probe needs in this round. Only
// call it for a player who will get that delay, since it starts the probe.
func (f *wireFilter) probeDelay(now timestamp, wanted time.Duration) time.Duration {
	// A line can move within a wide range unseen, so a client that still keeps step is probed again.
	keepsStep := func(w rttRange) bool {
		return w.width() > narrowRange && w.intersect(f.base).width() >= -2*wireDeadBand
	}
	f.probe.followPhase(f.windows, f.stamped, f.steadyRounds)
	if f.probe.outdated(now, f.latestWindow()) && all(f.windows, keepsStep) {
		f.probe = probe{endedAt: now, earlier: toMicros(f.base.middle())}
		f.base = f.latestWindow()
	}
	f.startProbeIfNeeded()
	previous := f.given
	f.given = wanted
	if f.probe.active() {
		f.given = f.probe.delay(f.base, f.samples.latestRound(), previous, wanted)
	}
	return f.given
}

// startProbeIfNeeded gives a range that may be wide only for want of samples the time to narrow by itself.
func (f *wireFilter) startProbeIfNeeded() {
	if f.probe.active() || len(f.windows) < 2 || !f.probe.needed(f.base, f.latestWindow()) {
		return
	}
	keepsStep := f.samples.latestRound().width() >= f.samples.latestWidth()*3/4
	wide := f.base.width() > narrowRange
	switch {
	case wide && keepsStep:
		f.probe.start(f.base, widestProbe)
	case keepsStep:
		f.probe.start(f.base, smallProbe)
	case wide && len(f.windows) > windowRounds:
		f.probe.start(f.base, max(f.base.width(), f.latestWindow().width()))
	case !wide && len(f.windows) >= windowRounds:
		f.probe.start(f.base, narrowRange)
	}
}

// awaitsProbe reports whether the published base is wide, and a probe may yet narrow it.
func (f *wireFilter) awaitsProbe() bool {
	return f.published.width() > narrowRange && (f.probe.active() || f.probe.needed(f.base, f.latestWindow()))
}

func (f *wireFilter) estimate() estimate {
	if !f.known && f.published.high > 0 {
		return provisionalEstimate(f.published)
	}
	e := f.estimateFromBase()
	if f.published.width() <= sparseRange {
		e.high = e.base
	}
	tooWideToProbe := func(w rttRange) bool { return w.width() > widestProbe }
	if len(f.windows) > 0 && all(f.windows, tooWideToProbe) {
		// No probe can confirm the base, so only what the windows show may raise the target.
		e.low = max(0, min(e.low, f.medianWindow().low))
	}
	return e
}

// provisionalEstimate is that of a single round. Its few samples leave a wider range than a window's.
func provisionalEstimate(round rttRange) estimate {
	base := max(0, round.middle())
	e := estimate{source: Wire, base: base, low: max(0, round.low), high: round.high, provisional: true}
	if round.width() <= sparseRange {
		e.high = base
	}
	return e
}

// estimateFromBase trusts the base, however wide the latest windows are.
func (f *wireFilter) estimateFromBase() estimate {
	if !f.known {
		return estimate{}
	}
	e := estimate{
		source:     Wire,
		base:       max(0, f.published.middle()),
		low:        max(0, f.published.low),
		high:       max(0, f.published.high),
		notApplied: f.notApplied(),
	}
	if f.published.width() <= narrowRange {
		e.low = e.base
		e.high = e.base
	}
	return e
}
