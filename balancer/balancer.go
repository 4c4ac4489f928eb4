// Package balancer decides how much delay each player of one server gets.
// It does no I/O and has no clock of its own.
//
// A player's base is their round trip without any delay of ours. Each [Balancer.Step] estimates the bases,
// lets the policy choose a target from them, and gives each player the difference.
package balancer

import "time"

// Balancer follows one server from round to round.
type Balancer struct {
	settings Settings
	controls Controls

	firstRound    time.Time
	previousRound timestamp
	now           timestamp
	rounds        int // so far

	// players has those of the latest round, in its order, and then those who have just left.
	players    []*playerState
	former     []formerPlayer
	choice     policyChoice
	targets    targets
	congestion congestionDetector
	// targetDoubt is Measuring or Uncertain if a player may be slower than the target shows.
	targetDoubt Reason
	// formatProven says that Settings.UnconfirmedFormat no longer matters for the server as a whole.
	formatProven bool
	// inheritedAt is when delays were last inherited, or never once they are the Balancer's own.
	inheritedAt timestamp
}

// New returns a Balancer that knows no players yet.
func New(settings Settings) *Balancer {
	return &Balancer{settings: settings}
}

// Step takes in a round and returns the delays to apply. Call it once a second.
func (b *Balancer) Step(round Round) Plan {
	b.advanceClock(round.Now)
	present := b.updatePlayers(round.Players)
	b.observe(round, present)
	b.estimateBases(round, present)
	b.guessBases(round, present)
	b.observeQuality(round, present)
	b.chooseTargets()
	return Plan{
		Target:    b.targets.match,
		Congested: b.congestion.congested,
		Newcomers: b.newcomersTarget(round),
		Decisions: b.assignDelays(round, present),
		Reserved:  b.reserveDelays(present),
	}
}

// Forget drops all that is known about players. A pause and a lock stay.
func (b *Balancer) Forget() {
	b.players = nil
	b.former = nil
	b.choice = policyChoice{}
	b.targets = targets{}
}
