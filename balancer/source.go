package balancer

import (
	"cmp"
	"math"
	"time"
)

// Source is where round trips come from.
type Source string

const (
	// Auto is Wire while that is fresh and plausible for half the players, and otherwise Rcon.
	Auto Source = "auto"
	// Rcon is the ping that the game reports.
	Rcon Source = "rcon"
	// Wire is round trips timed in the kernel.
	Wire Source = "wire"
	// ICMP is the round trips of echo requests, which are never held. They come as Samples.
	ICMP Source = "icmp"
)

// estimate is what a source concludes about a player. The policies see nothing else.
type estimate struct {
	source Source // empty if nothing is known
	// fallback is empty unless the source is Rcon under Auto.
	fallback Fallback
	base     time.Duration
	// Where base is uncertain, only low may raise the target, and the
	// player's own delay is chosen for high. So neither overshoots.
	low, high   time.Duration
	uncertainty time.Duration
	// narrowing says that a search is about to lower the uncertainty.
	narrowing bool
	// provisional says that the estimate is good enough only for the player's own first delay.
	// One without a source is that of a handshake, or of a former player at the address.
	provisional bool
	// varying says that it is the mean of a line that keeps changing.
	varying bool
	// mayBeInflated says that the estimate may include some of the automatic delay, or of a full link's queue.
	mayBeInflated bool
	// notApplied says that our delay does not show in the round trip.
	notApplied bool
	// halveDelay asks for half the delay, to see whether the round trip follows that.
	halveDelay bool
}

// estimateBases picks one source for the whole match, since the two have different biases.
func (est *estimator) estimateBases(round Round, present []*playerState) {
	samplesOnly := est.settings.Source == Wire || est.settings.Source == ICMP || est.settings.FromTraffic
	matchOnWire := est.mostAreTimedOnWire(present)
	shortestFrame := shortestFrame(round.Players)
	for i, p := range present {
		fallback := est.whyNotOnWire(p)
		if samplesOnly || matchOnWire && fallback == "" {
			p.estimate = est.timedEstimate(p)
			continue
		}

		p.estimate = p.pingEstimate()
		if p.measured() && est.settings.Source != Rcon {
			p.estimate.fallback = cmp.Or(fallback, MostNotTimed)
		}
		// A ping reads higher by up to the time between the player's snapshots, and by their wait to answer.
		// For the target it counts for the least that it can mean beside the others' round trips.
		ping := &round.Players[i].Ping
		switch {
		case matchOnWire:
			p.estimate.low = max(0, p.estimate.low-ping.Step-longestFrame)
		case ping.frame() > shortestFrame:
			p.estimate.low = max(0, p.estimate.low-(ping.frame()-shortestFrame))
		}
	}
}

// shortestFrame is the least that a player's ping is rounded to.
func shortestFrame(players []Player) time.Duration {
	shortest := time.Duration(math.MaxInt64)
	for i := range players {
		p := &players[i]
		if frame := p.Ping.frame(); frame > 0 && p.Ping.Valid && !p.Exempt && !p.Spectator {
			shortest = min(shortest, frame)
		}
	}
	return shortest
}

// mostAreTimedOnWire reports whether the wire serves at least half of the players who can be measured at all.
func (est *estimator) mostAreTimedOnWire(present []*playerState) bool {
	var onWire, pingOnly int
	for _, p := range present {
		if est.whyNotOnWire(p) == "" {
			onWire++
		} else if p.pingEstimate().source != "" {
			pingOnly++
		}
	}
	return onWire > 0 && onWire >= pingOnly
}

func (est *estimator) timedEstimate(p *playerState) estimate {
	e := p.timing.estimate()
	if e.source == "" {
		return e
	}
	e.mayBeInflated = est.congestion.congested
	e.narrowing = p.timing.profile.moves && !est.leavesAlone(p) && p.prober.narrowing(&p.timing)
	if p.timing.profile.upperBounds && !e.narrowing && !p.timing.history.fastest().unknownWait {
		e.low = e.base // no better figure is coming, and most waits are short
	}
	return e
}

// pingEstimate has no provisional stage, since a newcomer's first ping is often far off.
func (p *playerState) pingEstimate() estimate {
	e := p.ping.estimate()
	if e.provisional {
		return estimate{}
	}
	e.mayBeInflated = p.ping.startedDelayed
	if p.ping.base.width() > 0 {
		e.low = p.ping.base.Low
		e.high = p.ping.base.High + pingNoise // jitter blurs the place where a staircase steps
	}
	return e
}
