package balancer

import (
	"net/netip"
	"time"
)

// Reason says in a fixed word why a player has the delay that they have.
type Reason string

// The reasons.
const (
	Equalized      Reason = "equalized"
	Ramping        Reason = "ramping"   // the delay is still on its way
	Uncertain      Reason = "uncertain" // the base's range is wider than the tolerance, and cannot be narrowed
	Slowest        Reason = "slowest"   // at or above the target without help
	Measuring      Reason = "measuring"
	AboveTarget    Reason = "above_target" // slower than a locked or fixed target
	AboveMaxPing   Reason = "above_max_ping"
	Newcomer       Reason = "newcomer" // slower than the target, which they may not raise yet
	AtMaxAdded     Reason = "max_added"
	NeedsReconnect Reason = "needs_reconnect" // the game accepts this much delay only from a connection's start
	Exempt         Reason = "exempt"
	Spectator      Reason = "spectator"
	Idle           Reason = "idle" // a flow on which nobody plays
	NoTeam         Reason = "no_team"
	Paused         Reason = "paused"
	SharedAddress  Reason = "shared_address" // has the smaller delay of another player
	NotApplied     Reason = "not_applied"    // the delay has no effect, and is not raised
)

// Plan is the outcome of a Round.
type Plan struct {
	// Target is the match's. Under Teams it is the slowest team's mean.
	Target time.Duration
	// Congested says that the target is not raised, since the link to the TCP connections seems full.
	Congested bool
	// Newcomers is the round trip that a new connection gets before any Round has it, or 0.
	Newcomers time.Duration
	// Decisions follow the order of the Round's players.
	Decisions []Decision
	// Reserved are for players who have left and may come back.
	Reserved []Reservation
}

// Reservation is the delay that a client at this address starts with, before any Round has them.
type Reservation struct {
	Addr  netip.Addr
	Added time.Duration
}

// Move shifts the hold of the next packet that the client will acknowledge, and of all
// that are sent within For after it. Without a Shift there is no move.
type Move struct {
	Shift, For time.Duration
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
	// Move is to be made once, on top of Added.
	Move Move
	// If Limited, Added and a manual lag together must come to no more than Limit.
	Limited bool
	Limit   time.Duration
	// Range is where the base is known to lie, for a later Balancer's Player.Earlier. It is zero until that is settled.
	Range Range
	// Fallback says why Source is Rcon under Auto, and is otherwise empty.
	Fallback Fallback
	// Uncertainty is the width of the range in which the true base lies. Delays err on the short side by up to that.
	Uncertainty time.Duration
	// Excess is how far the player is above a locked or fixed target, or 0. If the player's team has
	// a locked target of its own, it is how far the team's mean is above the match's.
	Excess time.Duration
}
