package balancer

import "time"

// Round trips that differ by no more than this are level.
const tolerance = 5 * time.Millisecond

// targetIsSet reports whether the target stays as it is, whoever plays.
func (s *serverState) targetIsSet() bool { return s.controls.Lock != 0 || s.settings.Policy == Fixed }

// excess returns how far a player is above a target that cannot rise to meet them, or 0.
// Within a team some are above the target by design, so there it is how far the team's mean is above the lock.
func (a *assigner) excess(p *playerState, target time.Duration) time.Duration {
	mayBeOurDelay := p.estimate.mayBeInflated && p.added > 0
	if !a.targetIsSet() || mayBeOurDelay || p.estimate.low-target <= tolerance {
		return 0
	}
	if a.targets.teams == nil {
		return p.estimate.base - target
	}

	var (
		sum     time.Duration
		members int
	)
	for _, member := range a.players {
		if member.playedFor == p.team && member.countsTowardsTarget() {
			sum += max(member.estimate.low, target)
			members++
		}
	}
	excess := sum/time.Duration(max(members, 1)) - a.targets.match
	if excess <= tolerance {
		return 0
	}
	return excess
}
