package balancer

import "time"

// Settings are one server's choices and limits. Zero values mean Highest, Auto and Immediate.
type Settings struct {
	// MaxPing is the maximum tolerable delay. No target exceeds it.
	MaxPing time.Duration
	// MaxAdded is the most that one player is given.
	MaxAdded time.Duration
	// JoinGrace is how long a newcomer plays before they count towards the target.
	JoinGrace time.Duration
	Source    Source
	// UnconfirmedFormat says that samples may be no round trips at all. Under Auto they then count only once some
	// have stayed the same through a change of delay, and for each player once the game's ping has allowed for them.
	UnconfirmedFormat bool
	// LateAcks says that clients may hold an acknowledgement back for a long time, as TCP does.
	// A base is then the floor of the round trips, and retransmissions tell when the link is full.
	LateAcks bool
	// FromTraffic says that each player is a flow that was seen on the wire. A new slot is then always a
	// new player, a flow with little traffic is Idle, and there is no reported ping to fall back on.
	FromTraffic bool

	Policy Policy
	// Target is for Fixed, and Fraction for the policy of that name.
	Target   time.Duration
	Fraction float64

	Ramp Ramp
	// RampRate is Linear's change per second, and RampHalfLife the time in which Exponential goes half the way.
	RampRate, RampHalfLife time.Duration
}
