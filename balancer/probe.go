package balancer

import "time"

const (
	// This takes in a client that sends 60 packets a second.
	// To probe a wider range would add more delay than a player should have to bear for our sake.
	widestProbe = 18 * time.Millisecond
	// There is nothing to gain below this.
	narrowestProbe = 1500 * time.Microsecond
	// Four halvings take the widest range below the narrowest. The first step is often spoiled by a new delay.
	maxProbeSteps = 5
	// What a probe has found is trusted for this long.
	probeLifetime = 2 * time.Minute
	// A change of target can spoil a probe, so it gets several tries.
	maxProbeTries = 3
)

// probe narrows the range of a client that keeps step with the server. The ends of such a range are the
// times of two of the client's packets, and a change of delay moves both by as much. Each step moves one
// end to the middle of the base, so the next samples tell in which half the round trip lies.
type probe struct {
	period  time.Duration
	step    int // counts from 1, and is 0 while no probe runs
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

// delay returns the whole delay for this step. The latest range was seen under the previous delay.
// The result is within one period of the wanted delay, and below it where there is room for that.
func (p *probe) delay(base, latest rttRange, previous, wanted time.Duration) time.Duration {
	period := min(latest.width(), p.period)
	if period <= 0 {
		return wanted
	}
	halving := previous + latest.high - base.middle()
	least := max(0, wanted-period)
	return least + ((halving-least)%period+period)%period
}

// advance goes on to the next step, or ends the probe when none is left or the range is narrow enough.
func (p *probe) advance(now timestamp, base rttRange) {
	if !p.active() {
		return
	}
	p.step++
	if p.step > maxProbeSteps || base.width() <= narrowestProbe {
		p.step = 0
		p.endedAt = now
		if base.width() > p.period*3/4 {
			p.tries = maxProbeTries // the client times its packets by ours, so no delay shifts its wait
		}
	}
}
