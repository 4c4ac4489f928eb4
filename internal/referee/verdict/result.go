package verdict

import (
	"evenping/api"
	"evenping/balancer"
)

// IsFailure reports whether a reason says that the agent cannot measure or delay a player. A reason that
// is not known here, as from a newer agent or its log, counts as one: it is no evidence that all is well.
func IsFailure(reason string) bool {
	switch balancer.Reason(reason) {
	case balancer.Equalized, api.Ramping, balancer.Slowest, balancer.Measuring, balancer.Newcomer,
		balancer.AboveTarget, balancer.AboveMaxPing, balancer.AtMaxAdded, balancer.SharedAddress,
		balancer.Exempt, balancer.Spectator, balancer.Idle, balancer.NoTeam, balancer.Paused,
		balancer.NeedsReconnect, balancer.Uncertain, api.FewerPackets, exempted:
		return false
	}
	return true
}

// Result is a player's round trip with their delay. After a failure the stamp
// does not show that packets are held, and the base is all that is known.
func Result(reason string, base, stamped api.Millis) api.Millis {
	if IsFailure(reason) {
		return base
	}
	return base + stamped
}
