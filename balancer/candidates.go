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

// targetChooser sets the targets.
type targetChooser struct {
	*serverState
	choice policyChoice
}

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
func (ch *targetChooser) chooseTargets() {
	candidates := slices.Grow(make([]candidate, 0, typicalLength), len(ch.players))
	for _, p := range ch.players {
		p.notePlaying()
		ch.countDownGrace(p)
		if !p.countsTowardsTarget() {
			continue
		}
		low := ch.trustedLow(p)
		p.noteAboveMaxPing(low-p.measuringError(), ch.settings.MaxPing)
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

	ch.choice.targets = ch.settings.applyPolicy(candidates)
	ch.choice.lasting = ch.lastingTargets(candidates)
	ch.choice.restsOnSpectator = ch.restsOnSpectator(candidates)
	if ch.controls.Lock != 0 {
		ch.targets = ch.controls.lockedTargets(candidates)
		ch.likelyTargets = ch.targets
		return
	}
	ch.targets = ch.choice.targets
	ch.likelyTargets = ch.targetsAfterSearches(candidates)
}

// targetsAfterSearches takes each base that is being searched at the top of its range, which it is mostly near.
// It leaves out those that may have our own delay in them.
func (ch *targetChooser) targetsAfterSearches(candidates []candidate) targets {
	isSearched := func(c candidate) bool { return c.player.isBeingNarrowed() && !c.player.estimate.mayBeInflated }
	return ch.targetsWith(candidates, isSearched, func(c *candidate) {
		c.low = c.high
		c.aboveMaxPing = c.aboveMaxPing || c.high > ch.settings.MaxPing
	})
}

// lastingTargets keeps a lock from catching a line in a good or a bad moment.
func (ch *targetChooser) lastingTargets(candidates []candidate) targets {
	wanders := func(c candidate) bool { return c.player.timed() && c.player.timing.mean.wanders(ch.now) }
	return ch.targetsWith(candidates, wanders, func(c *candidate) {
		c.low = c.player.timing.meanForLock()
		c.high = c.low
	})
}

// targetsWith returns what the policy would choose if some of the candidates were changed.
func (ch *targetChooser) targetsWith(candidates []candidate, picks func(candidate) bool, change func(*candidate)) targets {
	if !slices.ContainsFunc(candidates, picks) {
		return ch.choice.targets
	}
	changed := slices.Clone(candidates)
	for i := range changed {
		if picks(changed[i]) {
			change(&changed[i])
		}
	}
	return ch.settings.applyPolicy(changed)
}

// restsOnSpectator reports whether the policy will choose otherwise once those who have turned spectator stop counting.
func (ch *targetChooser) restsOnSpectator(candidates []candidate) bool {
	isSpectator := func(c candidate) bool { return c.spectator }
	if !slices.ContainsFunc(candidates, isSpectator) {
		return false
	}
	without := ch.settings.applyPolicy(slices.DeleteFunc(slices.Clone(candidates), isSpectator))
	return without.match != ch.choice.targets.match || !maps.Equal(without.teams, ch.choice.targets.teams)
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
func (ch *targetChooser) trustedLow(p *playerState) time.Duration {
	if !p.estimate.mayBeInflated {
		return p.estimate.low
	}
	current, _ := ch.targets.forTeam(p.playedFor)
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
