package balancer

import "time"

const (
	// A player who has turned spectator still counts towards the target for this long:
	// a team game takes a reconnected player back as one.
	spectatorGrace = 15 * time.Second
	// A player who was above MaxPing counts again when clearly below it, or after this long within it.
	maxPingCooldown = time.Minute
	// typicalPlayers is the capacity of lists that last for one round. Being constant, it keeps them off the heap.
	typicalPlayers = 64
)

// candidate is a player who counts towards the target, as a policy sees them.
type candidate struct {
	team         string
	low, high    time.Duration // as in estimate
	aboveMaxPing bool
}

// chooseTargets asks the policy, unless the target is locked. Players who have just left still count.
func (b *Balancer) chooseTargets() {
	candidates := make([]candidate, 0, typicalPlayers)
	for _, p := range b.players {
		p.notePlaying()
		if !p.countsTowardsTarget() {
			continue
		}
		low := b.trustedLow(p)
		p.noteAboveMaxPing(low, b.settings.MaxPing)
		candidates = append(candidates, candidate{
			team:         p.playedFor,
			low:          low,
			high:         p.estimate.high,
			aboveMaxPing: p.aboveMaxPing(),
		})
	}

	if b.controls.Lock != 0 {
		b.targets = b.controls.lockedTargets(candidates)
		return
	}
	b.targets = b.settings.applyPolicy(candidates)
}

func (p *playerState) notePlaying() {
	if p.measured() && !p.spectator && !p.idle {
		p.lastPlayed = p.lastSeen
		p.playedFor = p.team
	}
}

func (p *playerState) countsTowardsTarget() bool {
	return p.measured() && !p.exempt && !p.idle && p.lastSeen.since(p.lastPlayed) <= spectatorGrace
}

// trustedLow is how far a player may raise the target. Our own delay must never raise it. If the line
// of a delayed player is really slower, their delay goes first, and then they are measured without it.
func (b *Balancer) trustedLow(p *playerState) time.Duration {
	if !p.estimate.mayBeInflated {
		return p.estimate.low
	}
	current, _ := b.targets.forTeam(p.playedFor)
	return min(p.estimate.low, current)
}

// noteAboveMaxPing has hysteresis, so that a player who hovers around the limit does not swing the target.
func (p *playerState) noteAboveMaxPing(low, maxPing time.Duration) {
	clearlyBelow := low <= maxPing-maxPing/10
	switch {
	case low > maxPing:
		p.aboveMaxPingAt = p.lastSeen
	case clearlyBelow || p.lastSeen.since(p.aboveMaxPingAt) > maxPingCooldown:
		p.aboveMaxPingAt = never
	}
}

func (p *playerState) aboveMaxPing() bool { return p.aboveMaxPingAt != never }
