package balancer

import (
	"net/netip"
	"slices"
	"time"
)

// assignDelays turns the targets into a decision for each player.
func (b *Balancer) assignDelays(round Round, present []*playerState) []Decision {
	decisions := slices.Grow(round.Room[:0], len(present))
	if b.inheritanceIsOver(present) {
		b.inheritedAt = never
	}
	if b.inheritedAt != never {
		for _, p := range present {
			kept := Decision{Source: p.estimate.source, Base: p.estimate.base, Added: p.added, Reason: Measuring}
			if !p.exempt && !p.spectator {
				kept.Added = b.probeDelay(p)
			}
			decisions = append(decisions, kept)
		}
		return decisions
	}

	for _, p := range present {
		decisions = append(decisions, b.decide(p, round.Faulty))
	}
	shareDelays(present, decisions)
	for i, p := range present {
		d := &decisions[i]
		p.goal = d.Added
		p.added = b.ramp(p.added, p.goal)
		d.Added = p.added
		if b.mayProbe(p, d.Reason) {
			d.Added = b.probeDelay(p)
		} else if p.floor != nil {
			p.floor.stopSweep()
		}
		if mayCheckRise(p, d.Reason) {
			d.Added = p.lateAcks.check.delay(p.added, b.settings.MaxAdded)
		}
	}
	b.probePings(present, decisions)
	return decisions
}

// probeDelay returns a player's delay, or the one that a probe or a sweep needs in this round.
func (b *Balancer) probeDelay(p *playerState) time.Duration {
	switch {
	case p.floor != nil:
		return min(p.floor.sweepDelay(p.added), b.settings.MaxAdded)
	case p.estimate.source != Wire || p.estimate.varying:
		return p.added
	case b.settings.LateAcks:
		return p.added // a probe shifts the wait of a client that sends at a fixed rate, and of no other
	}
	return min(p.wire.probeDelay(b.now, p.added), b.settings.MaxAdded)
}

// inheritanceIsOver is false while the slowest player may be one who is not measured yet.
func (b *Balancer) inheritanceIsOver(present []*playerState) bool {
	if b.controls.Paused || b.now.since(b.inheritedAt) > estimateLifetime {
		return true
	}
	return all(present, func(p *playerState) bool {
		if p.exempt || p.spectator {
			return true
		}
		return p.measuredWell() && !b.awaitsProbe(p) && !p.roleUnknown && (!p.idle || p.activity.seenLongEnough())
	})
}

// awaitsProbe reports whether a player's base is a wide range that a probe or a sweep is going to narrow.
func (b *Balancer) awaitsProbe(p *playerState) bool {
	if p.floor != nil {
		return p.floor.sweepIsDue()
	}
	return p.estimate.source == Wire && !p.estimate.varying && !b.settings.LateAcks && p.wire.awaitsProbe()
}

// decide returns the delay that a player should have, before any sharing, ramp or probe.
func (b *Balancer) decide(p *playerState, faulty bool) Decision {
	target, hasTarget := b.targets.forTeam(p.team)
	wanted := target - p.estimate.high
	needsNoDelay := wanted <= p.deadBand() || p.estimate.varying && p.mean.published.mayReach(target)
	isNew := p.roleUnknown && !p.countsTowardsTarget() // one who comes back in another slot goes on as before

	d := Decision{
		Source:      p.estimate.source,
		Fallback:    p.estimate.fallback,
		Base:        p.estimate.base,
		Uncertainty: p.estimate.high - p.estimate.low,
		Target:      target,
	}
	if p.measuredWell() {
		d.Range = Range{Low: p.estimate.low, High: p.estimate.high}
	}
	if p.estimate.varying {
		d.Uncertainty = 0 // a mean is no range
	}
	switch {
	case b.controls.Paused:
		d.Reason = Paused
	case p.exempt:
		d.Reason = Exempt
	case p.spectator:
		d.Reason = Spectator
	case p.idle && (p.lastPlayed == never && !p.returning || needsNoDelay): // one who has played keeps their delay
		d.Reason = Idle
	case p.estimate.provisional || isNew && p.timed():
		d.Reason = Measuring
		if !needsNoDelay && !faulty {
			d.Added = min(wanted, b.settings.MaxAdded)
		}
	case !p.measured():
		d.Reason = Measuring
	case isNew:
		d = Decision{Target: target, Reason: Measuring}
	case !hasTarget && !p.aboveMaxPing():
		d.Reason = NoTeam
	case !hasTarget:
		d.Reason = AboveMaxPing
	case needsNoDelay:
		d.Excess = b.excess(p, target)
		d.Reason = whyNoDelay(p, target, d.Excess)
	case p.estimate.halveDelay && !faulty:
		d.Reason = NotApplied
		d.Added = min(p.added, min(wanted, b.settings.MaxAdded)/2)
	case faulty || p.estimate.notApplied:
		d.Reason = NotApplied
		d.Added = min(p.added, wanted)
	case wanted > b.settings.MaxAdded:
		d.Reason = AtMaxAdded
		d.Added = b.settings.MaxAdded
	case p.timed() && (wanted-p.goal).Abs() <= p.delayDeadBand():
		d.Reason = Equalized
		d.Added = p.goal
	default:
		d.Reason = Equalized
		d.Added = wanted
	}
	return d
}

// deadBand is the longest delay that may come of a measuring error alone.
func (p *playerState) deadBand() time.Duration {
	switch {
	case p.timed():
		return wireDeadBand
	case isStaircase(p.ping.frame):
		return 5 * time.Millisecond
	}
	return pingDeadBand
}

// delayDeadBand is how far a timed player's delay may be off before it is changed.
func (p *playerState) delayDeadBand() time.Duration {
	if p.floor == nil && p.lateAcks == nil {
		return wireResolution
	}
	return wireDeadBand
}

// whyNoDelay is the reason of a player who is at or above the target.
func whyNoDelay(p *playerState, target, excess time.Duration) Reason {
	switch {
	case p.aboveMaxPing():
		return AboveMaxPing
	case excess > 0:
		return AboveTarget
	case p.isNewcomer() && p.estimate.low > target+excessTolerance:
		return Newcomer
	}
	return Slowest
}

// shareDelays gives players who cannot be told apart the smallest delay that one of them should have.
// Those are players at one address, unless they are timed on the wire.
func shareDelays(present []*playerState, decisions []Decision) {
	onWire := func(p *playerState) bool { return p.estimate.source == Wire }
	if all(present, onWire) {
		return
	}

	smallest := make(map[netip.AddrPort]time.Duration, len(present))
	for i, p := range present {
		d := decisions[i]
		if d.Reason == Measuring {
			continue
		}
		if other, ok := smallest[p.addr]; !ok || d.Added < other {
			smallest[p.addr] = d.Added
		}
	}
	for i, p := range present {
		if onWire(p) {
			continue
		}
		d := &decisions[i]
		shared, ok := smallest[p.addr]
		if !ok {
			continue
		}
		if shared < d.Added {
			d.Reason = SharedAddress
		}
		d.Added = shared
	}
}

// mayProbe reports whether a player's delay is at rest, and a more exact base would be of any use.
func (b *Balancer) mayProbe(p *playerState, reason Reason) bool {
	if p.estimate.source != Wire || b.playsAlone() {
		return false
	}
	return p.added == p.goal && (reason == Equalized || reason == Slowest || reason == Newcomer)
}

// playsAlone reports whether there is neither another player nor a set target to be level with.
func (b *Balancer) playsAlone() bool {
	return len(b.players) <= 1 && b.controls.Lock == 0 && b.settings.Policy != Fixed
}

// mayCheckRise reports whether a connection has seemed slower than its base, and its delay is ours to change.
func mayCheckRise(p *playerState, reason Reason) bool {
	seemedSlower := p.lateAcks != nil && p.lateAcks.check != nil
	return seemedSlower && (reason == Equalized || reason == Slowest || reason == AtMaxAdded)
}
