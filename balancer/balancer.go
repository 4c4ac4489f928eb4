// Package balancer decides how much delay each player of one server gets.
// It does no I/O and has no clock of its own.
package balancer

import (
	"net/netip"
	"time"
)

// Settings are one server's choices and limits. Zero values mean Highest, Auto and Immediate.
type Settings struct {
	// MaxPing is the maximum tolerable delay. No target exceeds it.
	MaxPing time.Duration
	// MaxAdded is the most that one player is given.
	MaxAdded time.Duration
	Source   Source
	// LateAcks says that clients may hold an acknowledgement back for a long time, as TCP does.
	LateAcks bool
	// FromTraffic says that each player is a flow that was seen on the wire, so a new slot is always a new player.
	FromTraffic bool
	// Streams is short for both LateAcks and FromTraffic.
	Streams bool

	Policy Policy
	// Target is for Fixed, and Fraction for the policy of that name.
	Target   time.Duration
	Fraction float64

	Ramp Ramp
	// RampRate is Linear's change per second, and RampHalfLife the time in which Exponential goes half the way.
	RampRate, RampHalfLife time.Duration
}

// Round is what is known at one moment.
type Round struct {
	Now time.Time
	// Players are the humans on the server. Whoever is missing has left.
	Players []Player
	// Faulty says that stamped packets are known not to be held.
	Faulty bool
	// Room is overwritten with the Plan's Decisions, if they fit.
	Room []Decision
}

// Player is one human in a Round.
type Player struct {
	Slot int
	// Players with the same Addr get the same delay, unless they are timed on the wire.
	Addr netip.AddrPort
	// Team is empty for a player without one.
	Team              string
	Exempt, Spectator bool

	// Stamped is the delay on the player's latest packet, manual lag included.
	Stamped time.Duration
	Ping    Ping
	// Samples are the round trips timed on the wire since the last Round. They are not kept.
	Samples []Sample
	// Guessed says that Stamped and Samples may be those of another player at the same address.
	Guessed bool
	// Certain is a round trip of a TCP connection with no delayed acknowledgement in it, or 0.
	Certain time.Duration
	// Resent counts its segments that were sent again since the last Round.
	Resent int
	// Inherited is the delay that a Balancer before this one gave. It stays until the match is measured.
	Inherited time.Duration
}

// Ping is a round trip as the game reports it, with our own delay in it.
type Ping struct {
	// At is when the game was asked. Rounds between two polls repeat the same Ping.
	At time.Time
	// Valid is false when the game has no measurement.
	Valid bool
	RTT   time.Duration
	// Window is how far back the game averages.
	Window time.Duration
	// Step is the most by which the game may have rounded.
	Step time.Duration
	// Limit is the longest round trip that the game can measure.
	Limit time.Duration
}

// Sample brackets a round trip that has no delay of ours in it.
type Sample struct {
	Least, Most time.Duration
	Ack         Ack
}

// Reason says in a fixed word why a player has the delay that they have.
type Reason string

// The reasons.
const (
	Equalized     Reason = "equalized"
	Slowest       Reason = "slowest" // at or above the target without help
	Measuring     Reason = "measuring"
	AboveMaxPing  Reason = "above_max_ping"
	AtMaxAdded    Reason = "max_added"
	Exempt        Reason = "exempt"
	Spectator     Reason = "spectator"
	Idle          Reason = "idle" // a TCP connection on which nobody plays
	NoTeam        Reason = "no_team"
	Paused        Reason = "paused"
	SharedAddress Reason = "shared_address" // has the smaller delay of another player
	NotApplied    Reason = "not_applied"    // the delay has no effect, and is not raised
)

// Plan is the outcome of a Round.
type Plan struct {
	// Target is the match's. Under Teams it is the slowest team's mean.
	Target time.Duration
	// Congested says that the target is not raised, since the link to the TCP connections seems full.
	Congested bool
	// Decisions follow the order of the Round's players.
	Decisions []Decision
}

// Decision is one player's part of a Plan.
type Decision struct {
	// Source is where Base comes from, or empty if the player is not measured.
	Source Source
	// Base is the round trip without any delay of ours.
	Base   time.Duration
	Target time.Duration
	Added  time.Duration
	Reason Reason
}

// Balancer follows one server from round to round.
type Balancer struct {
	settings Settings
	controls Controls

	first     time.Time
	last, now instant
	targets   targets
	losses    losses
	tracks    []*track
	// inherited is when delays were last inherited, or zero once they are the Balancer's own.
	inherited instant
}

// New returns a Balancer that knows no players yet.
func New(settings Settings) *Balancer {
	if settings.Streams {
		settings.LateAcks = true
		settings.FromTraffic = true
	}
	return &Balancer{settings: settings}
}

// Step takes in a round and returns the delays to apply. Call it once a second.
func (b *Balancer) Step(round Round) Plan {
	if b.now == never {
		b.first = round.Now
	}
	b.last, b.now = b.now, b.instant(round.Now)
	present := b.follow(round)
	b.estimate(round, present)
	if b.targets = b.settings.targets(b.appendContenders(make([]contender, 0, usualCrowd))); b.controls.Lock != 0 {
		b.targets = targets{b.controls.Lock, b.controls.TeamLocks}
	}
	return Plan{Target: b.targets.match, Congested: b.losses.congested, Decisions: b.assign(round, present)}
}

// Forget drops all that is known about players. A pause and a lock stay.
func (b *Balancer) Forget() {
	b.tracks, b.targets = nil, targets{}
}
