package balancer

import "time"

const (
	// To probe a wider range would add more delay than a player should have to bear for our sake.
	widestProbe = 12 * time.Millisecond
	// There is nothing to gain below this.
	narrowestProbe = 1500 * time.Microsecond
	// What a probe has found is trusted for this long.
	probeLifetime = 2 * time.Minute
	// A change of target can spoil a probe, so it gets several tries.
	maxProbeTries = 3
)

// probeQuarters are the delays that a probe tries, in quarters of the period and in the order that narrows fastest.
var probeQuarters = [...]time.Duration{2, 1, 3, 0}

// probe narrows the range of a client that keeps step with the server. For a few rounds it adds
// fractions of the client's send period, which changes how long the client waits to acknowledge.
type probe struct {
	period  time.Duration
	step    int // counts through probeQuarters from 1, and is 0 while no probe runs
	tries   int
	endedAt timestamp
}

// newProbe takes the width of a range that is not probed yet for the client's send period.
func newProbe(now timestamp, base rttRange) probe {
	return probe{period: base.width(), endedAt: now}
}

func (p *probe) active() bool { return p.step > 0 }

func (p *probe) outdated(now timestamp) bool {
	return !p.active() && now.since(p.endedAt) > probeLifetime
}

// startIfNeeded tries once for any range that can be narrowed, and again while the range stays wide.
func (p *probe) startIfNeeded(base rttRange) {
	if p.active() || p.period > widestProbe || p.tries >= maxProbeTries {
		return
	}
	firstTry := p.tries == 0
	if base.width() > narrowRange || firstTry && base.width() > narrowestProbe {
		p.step = 1
		p.tries++
	}
}

// delay is what the probe adds in this round.
func (p *probe) delay() time.Duration {
	if !p.active() {
		return 0
	}
	return p.period * probeQuarters[p.step-1] / 4
}

// advance goes on to the next delay, or ends the probe when none is left or the range is narrow enough.
func (p *probe) advance(now timestamp, base rttRange) {
	if !p.active() {
		return
	}
	p.step++
	if p.step > len(probeQuarters) || base.width() <= max(p.period/3, narrowestProbe) {
		p.step = 0
		p.endedAt = now
	}
}
