package balancer

import (
	"slices"
	"time"
)

// Rise says how a game's transport lets a player's delay rise. The zero value allows any rise.
// docs/dev/transports.md has the reasons.
type Rise struct {
	// AfterSpike is for ENet, which takes a rising round trip for congestion and then drops updates, often for good.
	// A short spike widens what it accepts during its next five seconds, and the whole rise then comes as one step.
	// Smaller spikes follow. Without them its smoothed round trip stops short of the new one, and it never recovers.
	AfterSpike bool
	// PerSecond, if not 0, is the fastest rise that the transport's resend timer follows.
	PerSecond time.Duration
	// FixedTimer, if not 0, is a resend timer that never follows: it stays at this, or twice the first round trip.
	FixedTimer time.Duration
}

const (
	// These count from a rise's first spike. Another rise before its end would undo it, and so would a probe.
	stepAfter     = 6 * time.Second
	riseEndsAfter = 17 * time.Second
)

// These times did best in the model of ENet that the tests play.
var (
	dipsAfter        = []time.Duration{time.Second, 9 * time.Second}
	laterSpikesAfter = []time.Duration{stepAfter, 8 * time.Second, 14 * time.Second, 16 * time.Second}
)

// A connection that began with some delay takes it back freely for this long.
const youngConnection = 10 * time.Second

// riseGuard lets a player's hold, which is their delay and any manual lag, rise only as their game accepts.
type riseGuard struct {
	rise Rise
	// firstHold is the hold at the time when the transport became known.
	hold, firstHold time.Duration
	young           bool
	// earlySpikes counts those that have come before a step which still waits for a search.
	earlySpikes uint8
	spikeAt     timestamp
	// The latest rise began at from, and its first spike has made room up to to.
	from, to time.Duration
}

func (g *riseGuard) observe(seen *observation, openedAt timestamp) {
	if seen.Rise != (Rise{}) && seen.Rise != g.rise {
		hold := max(seen.Stamped, seen.Inherited)
		*g = riseGuard{rise: seen.Rise, hold: hold, firstHold: hold}
	}
	g.young = seen.now.since(openedAt) < youngConnection
}

// guardRise limits a decision's delay, whatever the ramp, and gives it the move that a rise needs in this round.
func (a *assigner) guardRise(p *playerState, lag time.Duration, d *Decision) {
	g := &p.guard
	if !g.rise.AfterSpike && g.rise.PerSecond == 0 {
		return
	}
	if g.rise.AfterSpike {
		p.added = max(p.added, p.goal) // a slow rise is the worst kind
	}
	wanted := p.added + lag
	if !g.isRising(a.now) {
		g.earlySpikes = 0 // the player was away when the next was due
	}

	switch {
	case g.young && wanted <= g.firstHold:
		g.hold = wanted
	case !g.rise.AfterSpike:
		g.hold += time.Duration(a.elapsed().Seconds() * float64(g.rise.PerSecond))
	case g.earlySpikes > 0:
		d.Move = a.continueEarlyRise(p, lag)
	case g.isRising(a.now):
		d.Move = a.continueRise(g, wanted)
	case a.needsEarlySpike(p, lag):
		d.Move = a.earlySpike(p, lag)
	case wanted-g.hold > g.smallestRise(a.now) && !a.awaitsMeasuring(p):
		p.prober.stop(&p.timing)
		d.Move = a.startRise(p, wanted)
	}
	g.hold = min(g.hold, wanted)

	room := max(0, a.settings.MaxAdded+2*lag-g.hold)
	d.Move.Shift = min(d.Move.Shift, room)
	d.Added = min(p.added, g.hold)
	d.Limited = true
	d.Limit = g.hold
}

// startRise returns the spike that makes room for a hold.
func (a *assigner) startRise(p *playerState, hold time.Duration) Move {
	g := &p.guard
	g.spikeAt = a.now
	g.from = g.hold
	g.to = hold + tolerance // for what is measured until then
	return firstSpike(hold-g.hold, p.estimate.base+g.hold)
}

// continueRise takes the step when it is due, and returns this round's move.
func (a *assigner) continueRise(g *riseGuard, wanted time.Duration) Move {
	isDue := func(after time.Duration) bool { return a.reaches(g.spikeAt, after) }
	if isDue(stepAfter) {
		g.hold = g.to
	}
	g.hold = min(g.hold, wanted)

	switch {
	case slices.ContainsFunc(dipsAfter, isDue):
		return dip(g.hold)
	case slices.ContainsFunc(laterSpikesAfter, isDue) && g.hold > g.from:
		return laterSpike(g.hold - g.from)
	}
	return Move{}
}

func (g *riseGuard) isRising(now timestamp) bool { return now.since(g.spikeAt) < riseEndsAfter }

// smallestRise is more for a while after one, since each costs a little. So a wandering line is not followed up.
func (g *riseGuard) smallestRise(now timestamp) time.Duration {
	if now.since(g.spikeAt) < returnWithin {
		return tolerance
	}
	return smallChange
}

// exceedsTimer reports whether a delay would have the transport send everything twice, and the most that would not.
func (g *riseGuard) exceedsTimer(base, delay time.Duration) (most time.Duration, exceeds bool) {
	timer := max(g.rise.FixedTimer, 2*(base+g.firstHold))
	most = max(0, timer-tolerance-base)
	return most, g.rise.FixedTimer > 0 && delay > most
}

// awaitsMeasuring reports whether the player's delay is likely to change again within seconds.
func (a *assigner) awaitsMeasuring(p *playerState) bool {
	isSearched := p.prober.search != nil && !p.prober.search.isCheck
	return p.estimate.provisional || isSearched || p.isBeingNarrowed() || a.targetDoubt == Measuring
}

// firstSpike makes room for the rise and a later spike. A larger one costs more resends, and each lowers the throttle.
// It lasts until both ends have timed a packet, which each does half a second after its last answer.
func firstSpike(rise, rtt time.Duration) Move {
	shift := min(rise/2+rtt+90*time.Millisecond, 4*rise+60*time.Millisecond)
	return Move{Shift: shift, For: min(520*time.Millisecond+rtt, longestMove)}
}

// dip restores what the spikes have cost, and widens what ENet accepts next. Its end is a silence as long as it is deep.
func dip(hold time.Duration) Move {
	return Move{Shift: -min(hold, 100*time.Millisecond), For: longestMove}
}

// laterSpike is at least a frame, since a game that reads once in a frame may see nothing of less.
func laterSpike(rise time.Duration) Move {
	return Move{Shift: rise/2 + usualFrame, For: longestMove}
}
