package balancer

import "time"

// On ENet, a search's slips lower the throttle, and a rise's first spike then lowers it further. In the other order
// the slips cost nothing. So a player who is sure to need a rise gets its spike early, before their first search.
// The spike comes again in place of the step, until all is measured.

const (
	// Upper bounds that are this far apart are seldom of the same round trip.
	sureRise = usualFrame * 3 / 4
	// By then a spike's packets have been answered.
	spikeEndsAfter = 2 * time.Second
	// A search takes about eight moves. It begins after the second spike, and four moves fit before the next.
	maxEarlySpikes = 4
)

func (a *assigner) needsEarlySpike(p *playerState, lag time.Duration) bool {
	g := &p.guard
	awaitsFirstSearch := g.spikeAt == never && !p.estimate.provisional && p.isBeingNarrowed()
	return awaitsFirstSearch && !g.young && a.likelyHold(p, lag)-g.hold > sureRise
}

// likelyHold is the player's hold if no search lowers a base. It is off by up to a client's frame.
func (a *assigner) likelyHold(p *playerState, lag time.Duration) time.Duration {
	if a.leavesAlone(p) {
		return lag
	}
	target, _ := a.likelyTargets.forTeam(p.team)
	return clamp(target-p.estimate.high, 0, a.settings.MaxAdded) + lag
}

func (a *assigner) earlySpike(p *playerState, lag time.Duration) Move {
	p.guard.earlySpikes++
	p.prober.forgetMove()
	spike := a.startRise(p, a.likelyHold(p, lag))
	p.guard.to += usualFrame // for the wait that the search will find
	return spike
}

// continueEarlyRise returns this round's move. From its step on, the rise is like any other.
func (a *assigner) continueEarlyRise(p *playerState, lag time.Duration) Move {
	g := &p.guard
	if !a.reaches(g.spikeAt, stepAfter) {
		return Move{}
	}
	waits := a.awaitsMeasuring(p) && a.likelyHold(p, lag) > g.hold
	if waits && g.earlySpikes < maxEarlySpikes {
		return a.earlySpike(p, lag)
	}
	p.prober.stop(&p.timing)
	g.earlySpikes = 0
	return a.continueRise(g, p.added+lag)
}

// awaitsRoom reports whether ENet may not have taken in an early spike yet, or the latest is still under way.
func (g *riseGuard) awaitsRoom(now timestamp) bool {
	return g.earlySpikes == 1 || g.earlySpikes > 1 && now.since(g.spikeAt) < spikeEndsAfter
}
