package balancer

import "time"

// Source is where round trips come from.
type Source string

const (
	// Auto is Wire while that is fresh and plausible for half the players, and otherwise Rcon.
	Auto Source = "auto"
	// Rcon is the ping that the game reports.
	Rcon Source = "rcon"
	// Wire is round trips timed in the kernel.
	Wire Source = "wire"
)

const (
	// The longest that a client waits before it acknowledges: 15 packets a second.
	longestAckWait = 67 * time.Millisecond
	// The sources may disagree for this long, which is more than either takes to follow a change.
	longestDisagreement = 20 * time.Second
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
}

// stampedButNotHeld reports whether the player's packets are known to leave earlier than their stamps say.
func (o *observation) stampedButNotHeld() bool { return o.faulty && o.Stamped > 0 }

// estimate is what a source concludes about a player. The policies see nothing else.
type estimate struct {
	source Source // empty if nothing is known
	base   time.Duration
	// Where base is uncertain, only low may raise the target, and the
	// player's own delay is chosen for high. So neither overshoots.
	low, high time.Duration
	// mayBeInflated says that the estimate may include some of the automatic delay, or of a full link's queue.
	mayBeInflated bool
	// notApplied says that our delay does not show in the round trip.
	notApplied bool
}

// observe gives a round's measurements to each player's filters.
func (b *Balancer) observe(round Round, present []*playerState) {
	if b.settings.LateAcks {
		b.congestion.observe(b.now, round.Players, present)
	}
	for i, p := range present {
		player := &round.Players[i]
		seen := observation{Player: *player, now: b.now, polledAt: b.toTimestamp(player.Ping.At), faulty: round.Faulty}
		b.observePlayer(p, &seen)
	}
}

func (b *Balancer) observePlayer(p *playerState, seen *observation) {
	if b.settings.FromTraffic {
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
	p.wire.observe(seen)
	if b.settings.Source != Wire {
		p.compareSources(seen)
	}
}

// compareSources notes since when the game's own ping has ruled out what the wire shows.
func (p *playerState) compareSources(seen *observation) {
	switch {
	case !sourcesDisagree(p.wire.estimate(), p.ping.estimate(), seen):
		p.disagreeSince = never
	case p.disagreeSince == never:
		p.disagreeSince = seen.now
	}
}

// sourcesDisagree reports whether two estimates differ by more than rounding and the client's wait can explain.
func sourcesDisagree(wire, ping estimate, seen *observation) bool {
	if wire.source == "" || ping.source == "" || seen.Guessed {
		return false
	}
	if wire.high+seen.Stamped+seen.Ping.Step >= seen.Ping.Limit {
		return false // the game cannot measure a round trip this long
	}
	margin := seen.Ping.Step + 10*time.Millisecond
	return wire.low > ping.high+margin || wire.high < ping.low-margin-longestAckWait
}

// timedOnWire is true from the first sample on, so that a newcomer does not begin on the game's ping.
func (p *playerState) timedOnWire() bool {
	if p.wire.lastSample == never {
		return false
	}
	return p.disagreeSince == never || p.lastSeen.since(p.disagreeSince) < longestDisagreement
}

// estimateBases picks one source for the whole match, since the two have different biases.
func (b *Balancer) estimateBases(round Round, present []*playerState) {
	wireOnly := b.settings.Source == Wire || b.settings.FromTraffic
	matchOnWire := mostAreTimedOnWire(present)
	for i, p := range present {
		switch {
		case wireOnly, matchOnWire && p.timedOnWire():
			p.estimate = b.wireEstimate(p)
		case matchOnWire:
			// The game's ping reads high. Among true round trips, it counts for the least that it can mean.
			p.estimate = p.ping.estimate()
			p.estimate.low = max(0, p.estimate.low-round.Players[i].Ping.Step-longestAckWait)
		default:
			p.estimate = p.ping.estimate()
		}
	}
}

// mostAreTimedOnWire reports whether the wire serves at least half of the players who can be measured at all.
func mostAreTimedOnWire(present []*playerState) bool {
	var onWire, pingOnly int
	for _, p := range present {
		if p.timedOnWire() {
			onWire++
		} else if p.ping.known {
			pingOnly++
		}
	}
	return onWire > 0 && onWire >= pingOnly
}

func (b *Balancer) wireEstimate(p *playerState) estimate {
	if !b.settings.LateAcks {
		return p.wire.estimate()
	}
	// Late acknowledgements make wide windows normal, so those are no reason for doubt. A full link is.
	e := p.wire.estimateFromBase()
	e.mayBeInflated = b.congestion.congested
	return e
}
