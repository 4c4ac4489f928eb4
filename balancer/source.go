package balancer

import (
	"cmp"
	"math"
	"slices"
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

const (
	// An estimate without new measurements outlasts a map change, but not a player who has crashed.
	estimateLifetime = 20 * time.Second
	// A line that improves just as we add delay looks like a delay that is not applied.
	// Measuring from the start after this long tells the two apart.
	notAppliedRetry = 2 * time.Minute
)

// observation is a Player as of one Round.
type observation struct {
	Player
	now      timestamp // Round.Now
	polledAt timestamp // Ping.At
	faulty   bool      // Round.Faulty
	// steady says that the line has had no spike in the last window.
	steady bool
}

// stampedButNotHeld reports whether the player's packets are known to leave earlier than their stamps say.
func (o *observation) stampedButNotHeld() bool { return o.faulty && o.Stamped > 0 }

// estimate is what a source concludes about a player. The policies see nothing else.
type estimate struct {
	source Source // empty if nothing is known
	// fallback is empty unless the source is Rcon under Auto.
	fallback Fallback
	base     time.Duration
	// Where base is uncertain, only low may raise the target, and the
	// player's own delay is chosen for high. So neither overshoots.
	low, high time.Duration
	// provisional says that the estimate is good enough only for the player's own first delay.
	// One without a source is that of a former player at the address.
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

// observe gives a round's measurements to each player's filters.
func (b *Balancer) observe(round Round, present []*playerState) {
	if b.settings.LateAcks {
		b.congestion.observe(b.now, round.Players, present)
	}
	wasNotApplied := slices.ContainsFunc(present, pingLacksDelay)
	for i, p := range present {
		player := &round.Players[i]
		seen := observation{Player: *player, now: b.now, polledAt: b.toTimestamp(player.Ping.At), faulty: round.Faulty}
		b.observePlayer(p, &seen)
	}
	if wasNotApplied && !slices.ContainsFunc(present, pingLacksDelay) {
		for _, p := range present {
			p.ping.base = p.ping.unprobed // their probes may have had no effect either
		}
	}
}

func pingLacksDelay(p *playerState) bool { return p.ping.notApplied() }

func (b *Balancer) observePlayer(p *playerState, seen *observation) {
	b.chooseFilter(p, seen)
	if b.settings.Source == ICMP {
		p.floor.observe(seen, true)
		return
	}
	if b.settings.FromTraffic {
		if p.activity == nil {
			p.activity = new(flowActivity)
		}
		p.activity.observe(len(seen.Samples))
		p.idle = !p.activity.playing
	}
	if b.settings.LateAcks {
		seen.Samples = p.lateAcks.filter(seen, &p.wire, b.congestion.congested)
	}
	p.ping.observe(seen, p.added > 0)
	if b.settings.Source == Rcon {
		return
	}
	if p.floor != nil {
		p.floor.observe(seen, false)
	} else {
		if !b.settings.LateAcks {
			b.observeVariation(p, seen)
			seen.steady = p.variation.unsteadyOfLast(windowRounds) == 0
		}
		p.wire.observe(seen)
	}
	if b.settings.Source != Wire {
		b.checkWire(p, seen)
	}
}

// chooseFilter goes by the kind of the player's samples, which is that of their packets' format.
func (b *Balancer) chooseFilter(p *playerState, seen *observation) {
	needsFloor := seen.UpperBoundsOnly || b.settings.Source == ICMP
	switch {
	case needsFloor && p.floor == nil:
		p.floor = new(floorFilter)
	case !needsFloor && len(seen.Samples) > 0:
		p.floor = nil
	}
}

// estimateBases picks one source for the whole match, since the two have different biases.
func (b *Balancer) estimateBases(round Round, present []*playerState) {
	samplesOnly := b.settings.Source == Wire || b.settings.Source == ICMP || b.settings.FromTraffic
	matchOnWire := b.mostAreTimedOnWire(present)
	shortestFrame := shortestFrame(present)
	for i, p := range present {
		fallback := b.whyNotOnWire(p)
		if samplesOnly || matchOnWire && fallback == "" {
			p.estimate = b.wireEstimate(p)
			continue
		}

		p.estimate = p.ping.estimate()
		if p.measured() && b.settings.Source != Rcon {
			p.estimate.fallback = cmp.Or(fallback, MostNotTimed)
		}
		// A ping reads higher by up to the time between the player's snapshots, and by their wait to answer.
		// For the target it counts for the least that it can mean beside the others' round trips.
		switch {
		case matchOnWire:
			p.estimate.low = max(0, p.estimate.low-round.Players[i].Ping.Step-longestAckWait)
		case p.ping.frame > shortestFrame:
			p.estimate.low = max(0, p.estimate.low-(p.ping.frame-shortestFrame))
		}
	}
}

// shortestFrame is the least that a player's ping is rounded to.
func shortestFrame(present []*playerState) time.Duration {
	shortest := time.Duration(math.MaxInt64)
	for _, p := range present {
		if p.ping.frame > 0 && !p.exempt && !p.spectator {
			shortest = min(shortest, p.ping.frame)
		}
	}
	return shortest
}

// mostAreTimedOnWire reports whether the wire serves at least half of the players who can be measured at all.
func (b *Balancer) mostAreTimedOnWire(present []*playerState) bool {
	var onWire, pingOnly int
	for _, p := range present {
		if b.whyNotOnWire(p) == "" {
			onWire++
		} else if p.ping.known {
			pingOnly++
		}
	}
	return onWire > 0 && onWire >= pingOnly
}

func (b *Balancer) wireEstimate(p *playerState) estimate {
	switch {
	case b.settings.Source == ICMP:
		return p.floor.estimate(ICMP)
	case p.floor != nil:
		return p.floor.estimate(Wire)
	case p.variation.varying:
		return p.mean.published.estimate()
	case !b.settings.LateAcks:
		return p.wire.estimate()
	}
	// Late acknowledgements make wide windows normal, so those are no reason for doubt. A full link is.
	e := p.wire.estimateFromBase()
	e.mayBeInflated = b.congestion.congested
	return e
}
