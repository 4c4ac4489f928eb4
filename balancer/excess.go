package balancer

import "time"

// A player who is this little above a set target is level with it.
const excessTolerance = 5 * time.Millisecond

// excess returns how far a player is above a target that cannot rise to meet them, or 0.
// Within a team some are above the target by design, so there it is how far the team's mean is above the lock.
func (b *Balancer) excess(p *playerState, target time.Duration) time.Duration {
	targetIsSet := b.controls.Lock != 0 || b.settings.Policy == Fixed
	mayBeOurDelay := p.estimate.mayBeInflated && p.added > 0
	if !targetIsSet || mayBeOurDelay || p.estimate.low-target <= excessTolerance {
		return 0
	}
	if b.targets.teams == nil {
		return p.estimate.base - target
	}

	var (
		sum     time.Duration
		members int
	)
	for _, member := range b.players {
		if member.playedFor == p.team && member.countsTowardsTarget() {
			sum += max(member.estimate.low, target)
			members++
		}
	}
	excess := sum/time.Duration(max(members, 1)) - b.targets.match
	if excess <= excessTolerance {
		return 0
	}
	return excess
}
