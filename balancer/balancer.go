// Package balancer decides how much delay each player of one server gets.
// It does no I/O and has no clock of its own.
//
// A player's base is their round trip without any delay of ours. Each [Balancer.Step] estimates the bases,
// lets the policy choose a target from them, and gives each player the difference.
package balancer

// Balancer follows one server from round to round. Each step of a round has a part of its own.
type Balancer struct {
	serverState
	list      playerList
	estimator estimator
	chooser   targetChooser
	assigner  assigner
}

// serverState is what the parts share.
type serverState struct {
	clock
	settings Settings
	controls Controls
	// players has those of the latest round, in its order, and then those who have just left.
	players []*playerState
	targets targets
	// likelyTargets are where the targets will be if no running search lowers a base.
	likelyTargets targets
	// inheritedAt is when delays were last inherited, or never once they are the Balancer's own.
	inheritedAt timestamp
}

// New returns a Balancer that knows no players yet.
func New(settings Settings) *Balancer {
	b := &Balancer{serverState: serverState{settings: settings}}
	b.list.serverState = &b.serverState
	b.estimator.serverState = &b.serverState
	b.chooser.serverState = &b.serverState
	b.assigner.serverState = &b.serverState
	return b
}

// Step takes in a round and returns the delays to apply. Call it once a second.
func (b *Balancer) Step(round Round) Plan {
	b.advanceClock(round.Now)
	present := b.list.updatePlayers(round.Players)
	b.estimator.observe(round, present)
	b.estimator.estimateBases(round, present)
	b.list.guessBases(round, present)
	b.estimator.observeQuality(round, present)
	b.chooser.chooseTargets()
	return Plan{
		Target:    b.targets.match,
		Congested: b.estimator.congestion.congested,
		Newcomers: b.assigner.newcomersTarget(round),
		Decisions: b.assigner.assignDelays(round, present),
		Reserved:  b.list.reserveDelays(present),
	}
}

// Forget drops all that is known about players. A pause and a lock stay.
func (b *Balancer) Forget() {
	b.players = nil
	b.list.former = nil
	b.chooser.choice = policyChoice{}
	b.targets = targets{}
}
