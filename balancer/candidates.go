package balancer

import (
	"maps"
	"slices"
	"time"
)

const (
	// A player who has turned spectator still counts towards the target for this long:
	// a team game takes a reconnected player back as one.
	spectatorGrace = 15 * time.Second
	// A player who was above MaxPing counts again when clearly below it, or after this long within it.
	maxPingCooldown = time.Minute
)

// policyChoice is what the policy chose in the last round, whether or not a lock overrides it.
type policyChoice struct {
	targets targets
	// lasting is what a lock takes: the same, but for each wandering line at its long-run mean.
	lasting          targets
	restsOnSpectator bool
}

// candidate is a player who counts towards the target, as a policy sees them.
type candidate struct {
	player       *playerState
	team         string
	low, high    time.Duration // as in estimate
	mean         *lineMean     // nil for a steady line
	aboveMaxPing bool
	spectator    bool // within spectatorGrace
}

// chooseTargets asks the policy, unless the target is locked. Players who have just left still count.
func (b *Balancer) chooseTargets() {
	candidates := make([]candidate, 0, typicalLength)
	for _, p := range b.players {
		p.notePlaying()
		b.countDownGrace(p)
		if !p.countsTowardsTarget() {
			continue
		}
		low := b.trustedLow(p)
		p.noteAboveMaxPing(low-p.measuringError(), b.settings.MaxPing)
		candidates = append(candidates, candidate{
			player:       p,
			team:         p.playedFor,
			low:          low,
			high:         p.estimate.high,
			mean:         p.varyingMean(),
			aboveMaxPing: p.aboveMaxPing(),
			spectator:    p.spectator,
		})
	}
	candidates = withoutNewcomers(candidates)
	followSlowestMean(candidates)

	b.choice.targets = b.settings.applyPolicy(candidates)
	b.choice.lasting = b.lastingTargets(candidates)
	b.choice.restsOnSpectator = b.restsOnSpectator(candidates)
	b.targets = b.choice.targets
	if b.controls.Lock != 0 {
		b.targets = b.controls.lockedTargets(candidates)
	}
}

// lastingTargets keeps a lock from catching a line in a good or a bad moment.
func (b *Balancer) lastingTargets(candidates []candidate) targets {
	wanders := func(c candidate) bool { return c.player.timed() && c.player.timing.mean.wanders(b.now) }
	if !slices.ContainsFunc(candidates, wanders) {
		return b.choice.targets
	}
	lasting := slices.Clone(candidates)
	for i, c := range lasting {
		if wanders(c) {
			lasting[i].low = c.player.timing.mean.published.forLock()
			lasting[i].high = lasting[i].low
		}
	}
	return b.settings.applyPolicy(lasting)
}

// restsOnSpectator reports whether the policy will choose otherwise once those who have turned spectator stop counting.
func (b *Balancer) restsOnSpectator(candidates []candidate) bool {
	isSpectator := func(c candidate) bool { return c.spectator }
	if !slices.ContainsFunc(candidates, isSpectator) {
		return false
	}
	without := b.settings.applyPolicy(slices.DeleteFunc(slices.Clone(candidates), isSpectator))
	return without.match != b.choice.targets.match || !maps.Equal(without.teams, b.choice.targets.teams)
}

func (p *playerState) notePlaying() {
	if p.measured() && !p.spectator && !p.roleUnknown && !p.idle {
		p.lastPlayed = p.lastSeen
		p.playedFor = p.team
	}
}

func (p *playerState) countsTowardsTarget() bool {
	return p.measuredWell() && !p.exempt && !p.idle && p.lastSeen.since(p.lastPlayed) <= spectatorGrace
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

// measuringError is how far a timed base that counts as one figure may be too high.
func (p *playerState) measuringError() time.Duration {
	if !p.timed() || p.estimate.uncertainty > tolerance {
		return 0
	}
	return p.estimate.uncertainty/2 + wireNoise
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
