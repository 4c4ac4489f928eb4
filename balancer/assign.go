package balancer

import (
	"math"
	"net/netip"
	"slices"
	"time"
)

// Ramp is how a delay gets to a new value.
type Ramp string

const (
	// Immediate leaves it to the kernel, which is as fast as is possible without reordering.
	Immediate Ramp = "immediate"
	// Linear moves by Settings.RampRate each second.
	Linear Ramp = "linear"
	// Exponential halves the distance in each Settings.RampHalfLife.
	Exponential Ramp = "exponential"
)

// assign gives players who cannot be told apart the smallest delay that one of them wants.
func (b *Balancer) assign(round Round, present []*track) []Decision {
	decisions := slices.Grow(round.Room[:0], len(present))[:len(present)]
	if b.stillInheriting(present) {
		for i, t := range present {
			decisions[i] = Decision{Source: t.source, Base: t.base, Added: t.added, Reason: Measuring}
		}
		return decisions
	}
	for i, t := range present {
		decisions[i] = b.decide(t, round.Faulty)
	}
	least := leastByAddress(present, decisions)
	company := len(b.tracks) > 1 || b.controls.Lock != 0 || b.settings.Policy == Fixed

	for i, t := range present {
		d := &decisions[i]
		if t.goal = d.Added; t.source != Wire {
			t.goal = least[t.addr]
		}
		if t.goal < d.Added {
			d.Reason = SharedAddress
		}
		t.added = b.ramp(t.added, t.goal, b.now.since(b.last))
		d.Added = t.added
		if t.source == Wire && !b.settings.LateAcks && company && t.added == t.goal && (d.Reason == Equalized || d.Reason == Slowest) {
			d.Added = min(d.Added+t.wire.nudge(b.now), b.settings.MaxAdded)
		}
	}
	return decisions
}

// leastByAddress is not needed, and nil, when everyone is timed on the wire.
func leastByAddress(present []*track, decisions []Decision) map[netip.AddrPort]time.Duration {
	if all(present, func(t *track) bool { return t.source == Wire }) {
		return nil
	}
	least := make(map[netip.AddrPort]time.Duration, len(present))
	for i, t := range present {
		if goal, ok := least[t.addr]; decisions[i].Reason != Measuring && (!ok || decisions[i].Added < goal) {
			least[t.addr] = decisions[i].Added
		}
	}
	return least
}

// stillInheriting is true while the slowest player may be the one who is not measured yet.
func (b *Balancer) stillInheriting(present []*track) bool {
	measured := func(t *track) bool {
		return t.exempt || t.spectator || t.source != "" && (!t.idle || len(t.stream.counts) == trafficRounds)
	}
	if b.controls.Paused || b.now.since(b.inherited) > memory || all(present, measured) {
		b.inherited = never
	}
	return b.inherited != never
}

func (b *Balancer) decide(t *track, faulty bool) Decision {
	target, hasTarget := b.targets.of(t.team)
	d := Decision{Source: t.source, Base: t.base, Target: target, Reason: Equalized}
	wanted, band := target-t.high, deadBand
	if t.source == Wire {
		band = wireBand
	}
	switch {
	case b.controls.Paused:
		d.Reason = Paused
	case t.exempt:
		d.Reason = Exempt
	case t.spectator:
		d.Reason = Spectator
	case t.idle && (t.played == never || wanted <= band):
		d.Reason = Idle
	case t.source == "":
		d.Reason = Measuring
	case wanted <= band && t.tooSlow != never:
		d.Reason = AboveMaxPing
	case !hasTarget:
		d.Reason = NoTeam
	case wanted <= band:
		d.Reason = Slowest
	case faulty || t.deaf:
		d.Added, d.Reason = min(t.added, wanted), NotApplied
	case wanted > b.settings.MaxAdded:
		d.Added, d.Reason = b.settings.MaxAdded, AtMaxAdded
	case (wanted - t.goal).Abs() <= band:
		d.Added = t.goal
	default:
		d.Added = wanted
	}
	return d
}

func (b *Balancer) ramp(from, to, elapsed time.Duration) time.Duration {
	seconds := min(max(elapsed, 0), 2*time.Second).Seconds() // a stalled agent must not leap
	switch s := b.settings; {
	case b.controls.Paused:
	case s.Ramp == Linear:
		step := time.Duration(seconds * float64(s.RampRate))
		return from + min(max(to-from, -step), step)
	case s.Ramp == Exponential && (to-from).Abs() > time.Millisecond:
		return to - time.Duration(float64(to-from)*math.Exp2(-seconds/s.RampHalfLife.Seconds()))
	}
	return to
}
