package balancer

import (
	"net/netip"
	"slices"
	"time"
)

// assigner gives each player their delay, and any move.
type assigner struct {
	*serverState
	// targetDoubt is Measuring or Uncertain if a player may be slower than the target shows.
	targetDoubt Reason
}

// assignDelays turns the targets into a decision for each player.
func (a *assigner) assignDelays(round Round, present []*playerState) []Decision {
	if a.inheritanceIsOver(present) {
		a.inheritedAt = never
	}
	decisions := slices.Grow(round.Buffer[:0], len(present))
	for _, p := range present {
		d := a.decide(p, round.Faulty)
		if most, exceeds := p.guard.exceedsTimer(p.estimate.high, d.Added); exceeds && a.inheritedAt == never {
			d.Added = most
			d.Reason = NeedsReconnect
		}
		decisions = append(decisions, d)
	}
	shareDelays(present, decisions)
	a.targetDoubt = a.doubtAboutTarget(present, decisions)

	for i, p := range present {
		d := &decisions[i]
		player := &round.Players[i]
		p.goal = d.Added
		p.added = a.ramp(p.added, p.goal)
		d.Added = p.added
		a.guardRise(p, player.Lag, d)
		if d.Move.Shift == 0 && !round.Faulty {
			d.Move = a.probe(p, player, d)
		}
		p.given = d.Added
	}
	a.searchStaircases(round, present, decisions)
	for i, p := range present {
		decisions[i].Reason = a.admitDoubt(p, &decisions[i])
	}
	return decisions
}

// inheritanceIsOver is false while the slowest player may be one who is not measured yet.
func (a *assigner) inheritanceIsOver(present []*playerState) bool {
	if a.controls.Paused || a.now.since(a.inheritedAt) > estimateLifetime {
		return true
	}
	return all(present, func(p *playerState) bool {
		if p.exempt || p.spectator {
			return true
		}
		return p.measuredWell() && !p.isBeingNarrowed() && !p.roleUnknown && (!p.idle || p.activity.seenLongEnough())
	})
}

// decide returns the delay that a player should have, before any sharing, ramp or probe.
func (a *assigner) decide(p *playerState, faulty bool) Decision {
	if a.inheritedAt != never {
		return Decision{Source: p.estimate.source, Base: p.estimate.base, Added: p.added, Reason: Measuring}
	}
	target, hasTarget := a.targets.forTeam(p.team)
	wanted := target - p.estimate.high - a.shortfall(p, target)
	if p.isBeingNarrowed() && p.prober.room > 0 {
		wanted = min(wanted, a.settings.MaxPing-p.estimate.high-p.prober.room)
	}
	mayBeSlowest := p.estimate.varying && !a.targetIsSet() && p.timing.mean.published.mayReach(target)
	needsNoDelay := wanted <= p.deadBand() || mayBeSlowest
	isNew := p.roleUnknown && !p.countsTowardsTarget() // one who comes back in another slot goes on as before

	d := Decision{
		Source:      p.estimate.source,
		Fallback:    p.estimate.fallback,
		Base:        p.estimate.base,
		Uncertainty: p.estimate.uncertainty,
		Target:      target,
	}
	if p.measuredWell() && p.estimate.uncertainty <= tolerance {
		d.Range = exactly(p.estimate.base)
	}
	switch {
	case a.controls.Paused:
		d.Reason = Paused
	case p.exempt:
		d.Reason = Exempt
	case p.spectator:
		d.Reason = Spectator
		d.Added = a.spectatorsDelay(p, faulty)
	case p.idle && (!p.isLikelyToPlay() || needsNoDelay):
		d.Reason = Idle
	case p.estimate.provisional || isNew && p.timed():
		d.Reason = Measuring
		if !needsNoDelay && !faulty {
			d.Added = min(wanted, a.settings.MaxAdded)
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
		d.Excess = a.excess(p, target)
		d.Reason = whyNoDelay(p, target, d.Excess)
	case p.estimate.halveDelay && !faulty:
		d.Reason = NotApplied
		d.Added = min(p.added, min(wanted, a.settings.MaxAdded)/2)
	case faulty || p.estimate.notApplied:
		d.Reason = NotApplied
		d.Added = min(p.added, wanted)
	case wanted > a.settings.MaxAdded:
		d.Reason = AtMaxAdded
		d.Added = a.settings.MaxAdded
	case p.timed() && (wanted-p.goal).Abs() <= resolution/2 || p.mayWaitForSearch(wanted):
		d.Reason = Equalized
		d.Added = p.goal
	default:
		d.Reason = Equalized
		d.Added = wanted
	}
	return d
}

// shortfall is how far a wandering line is left below a lock that is about its own mean.
// Otherwise each of its good moments would earn the slowest player a delay.
func (a *assigner) shortfall(p *playerState, target time.Duration) time.Duration {
	const most = 1500 * time.Microsecond // half of the 3 ms by which two players' means may differ
	mean := &p.timing.mean
	if a.controls.Lock != 0 && p.timed() && mean.wanders(a.now) && mean.published.mayReach(target-tolerance) {
		return most
	}
	return 0
}

// spectatorsDelay keeps a spectator from seeing the game sooner than any player, and so from helping one.
func (a *assigner) spectatorsDelay(p *playerState, faulty bool) time.Duration {
	target := a.targets.match
	for _, teams := range a.targets.teams {
		target = max(target, teams)
	}
	wanted := min(target-p.estimate.high, a.settings.MaxAdded)
	switch {
	case !p.measured() && !p.estimate.provisional || wanted <= p.deadBand():
		return 0
	case faulty || p.estimate.notApplied:
		return min(p.added, wanted)
	case (wanted-p.goal).Abs() <= resolution/2 || p.mayWaitForSearch(wanted):
		return p.goal
	}
	return wanted
}

// mayWaitForSearch reports whether a change is small beside what a search will find. A search needs a delay at rest.
func (p *playerState) mayWaitForSearch(wanted time.Duration) bool {
	raise := wanted - p.goal
	isSmallRaise := raise > 0 && raise < p.estimate.uncertainty/4 && p.timing.atRest < historyLength/2
	return p.timed() && p.isBeingNarrowed() && (isSmallRaise || raise.Abs() < smallChange/2)
}

// deadBand is the longest delay that may come of a measuring error alone.
func (p *playerState) deadBand() time.Duration {
	if p.timed() {
		return wireNoise
	}
	return pingNoise
}

// whyNoDelay is the reason of a player who is at or above the target.
func whyNoDelay(p *playerState, target, excess time.Duration) Reason {
	switch {
	case p.aboveMaxPing():
		return AboveMaxPing
	case excess > 0:
		return AboveTarget
	case p.isNewcomer() && p.estimate.low > target+tolerance:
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

// probe returns the move that narrows or checks a player's base. It waits while their delay is not at rest.
func (a *assigner) probe(p *playerState, player *Player, d *Decision) Move {
	t := &p.timing
	if !t.profile.moves || len(t.history) == 0 {
		return Move{}
	}
	if a.leavesAlone(p) || d.Reason == NotApplied || p.estimate.source != Wire {
		p.prober.stop(t)
		return Move{}
	}
	isRising := p.guard.isRising(a.now) && p.guard.earlySpikes == 0
	if !sameDelay(d.Added, p.given) || p.estimate.provisional || isRising {
		return Move{}
	}
	return p.prober.next(t, a.now, moveLimits{
		maxPing:    a.settings.MaxPing,
		maxAdded:   a.settings.MaxAdded,
		added:      d.Added,
		gap:        player.Gap,
		avoidSlips: p.guard.rise.AfterSpike && !p.guard.young,
		mustWait:   p.guard.awaitsRoom(a.now),
	})
}

// leavesAlone reports whether none of a player's packets may be moved.
func (s *serverState) leavesAlone(p *playerState) bool {
	return s.controls.Paused || p.exempt || p.idle
}
