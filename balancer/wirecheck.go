package balancer

import (
	"slices"
	"time"
)

// Fallback says why a player is measured by the game's ping under Auto.
type Fallback string

// The fallbacks.
const (
	NoSamples      Fallback = "no_samples"
	Implausible    Fallback = "implausible"     // the game's ping rules the samples out
	FormatUnproven Fallback = "format_unproven" // see Settings.UnconfirmedFormat
	MostNotTimed   Fallback = "most_not_timed"  // most of the other players have fallen back
)

const (
	// The longest that a client waits before it acknowledges: 15 packets a second.
	longestAckWait = 67 * time.Millisecond
	// The sources may disagree for this long, which is more than either takes to follow a change.
	longestDisagreement = 20 * time.Second
)

// wireCheck judges whether one player's samples are true round trips.
type wireCheck struct {
	// agreed says that the game's ping has allowed for them at some time.
	agreed bool

	// If hasReference, reference is what the samples showed under referenceDelay.
	hasReference   bool
	reference      rttRange
	referenceDelay time.Duration

	// disagreeSince is since when the game's ping has ruled them out.
	disagreeSince timestamp
}

// compare notes whether the two sources differ by more than rounding and the client's wait can explain.
func (c *wireCheck) compare(wire, ping estimate, seen *observation) {
	beyondTheGame := wire.high+seen.Stamped+seen.Ping.Step >= seen.Ping.Limit
	if wire.source == "" || ping.source == "" || beyondTheGame {
		c.disagreeSince = never
		return
	}

	margin := seen.Ping.Step + 10*time.Millisecond
	agree := wire.low <= ping.high+margin && wire.high >= ping.base-margin-longestAckWait
	c.agreed = c.agreed || agree
	switch {
	case agree, seen.Guessed, seen.Ping.FromClient:
		c.disagreeSince = never
	case c.disagreeSince == never:
		c.disagreeSince = seen.now
	}
}

// provesFormat reports whether the samples have stayed where they were through a large change of our delay.
// Only acknowledgements do that. A counter of the client's own can pass for them, but it seems to come
// earlier by whatever we add.
func (c *wireCheck) provesFormat(wire *wireFilter, now timestamp) bool {
	oneDelay := wire.steadyRounds > windowRounds || wire.stamped == 0 && !c.hasReference
	if wire.lastSample != now || len(wire.windows) == 0 || !oneDelay {
		return false
	}
	window := wire.latestWindow()
	change := (wire.stamped - c.referenceDelay).Abs()
	conclusive := change > c.reference.width()+window.width()+2*narrowRange
	if c.hasReference && !conclusive && change > sameDelay {
		return false
	}

	stayed := window.intersect(c.reference).width() >= -narrowRange/2
	proven := c.hasReference && conclusive && stayed
	c.reference = window
	c.referenceDelay = wire.stamped
	c.hasReference = true
	return proven
}

// checkWire compares a player's two sources after a round.
func (b *Balancer) checkWire(p *playerState, seen *observation) {
	wire := b.wireEstimate(p)
	if wire.varying {
		// The ping's base may be from any of the line's good or bad seconds.
		wire.low = slices.Min(p.mean.rounds).duration()
		wire.high = slices.Max(p.mean.rounds).duration()
	}
	p.check.compare(wire, p.ping.estimate(), seen)
	if b.formatInDoubt() && p.check.provesFormat(&p.wire, seen.now) && p.check.agreed {
		b.formatProven = true
	}
}

func (b *Balancer) formatInDoubt() bool { return b.settings.UnconfirmedFormat && !b.formatProven }

// whyNotOnWire is empty for a player whose samples count. With a confirmed
// format that is from the first on, so that a newcomer does not begin on the game's ping.
func (b *Balancer) whyNotOnWire(p *playerState) Fallback {
	disagreeSince := p.check.disagreeSince
	switch {
	case p.lastSample() == never:
		return NoSamples
	case disagreeSince != never && p.lastSeen.since(disagreeSince) >= longestDisagreement:
		return Implausible
	case b.formatInDoubt():
		return FormatUnproven
	case b.settings.UnconfirmedFormat && !p.check.agreed:
		return Implausible
	}
	return ""
}
