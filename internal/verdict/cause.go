package verdict

import (
	"cmp"
	"slices"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/matchlog"
	"evenping/internal/spread"
)

// An incident's reason is one of these, or a player's reason.
const (
	aboveTarget = "above_target"
	belowTarget = "below_target"
	delayTooBig = "too_much_delay"
	manualLag   = "manual_lag"
	teamAbove   = "team_above_target"
	teamBelow   = "team_below_target"
	agentAway   = "agent_away"
	serverDown  = "server_down"
)

var whys = map[string]string{
	aboveTarget: "their own ping was above the target",
	belowTarget: "they had less delay than their own ping called for",
	delayTooBig: "they had more delay than their own ping called for",
	manualLag:   "a manual lag was set on them",
	teamAbove:   "the team's own pings were above the target",
	teamBelow:   "the team's delays did not bring it up to the target",
	agentAway:   "the agent was not running, or its log has a gap",
	serverDown:  "the server did not answer the agent, so nobody was delayed",

	string(balancer.NeedsReconnect): "the game accepts that much delay only from the start of a connection",
	string(balancer.AtMaxAdded):     "max_added was too small to bring them up to the target",
	string(balancer.SharedAddress):  "they got the smaller delay of another player at their address",
	string(balancer.NotApplied):     "their delay had no effect",
	api.NotDelayable:                "no packets to them were seen",
	api.Uncertain:                   "their ping was known less exactly than the tolerance",
	api.FewerPackets:                "the game sent fewer packets after their delay rose",
	api.Unmeasured:                  "their ping could not be measured",
}

func why(reason string) string { return cmp.Or(whys[reason], "they had the reason "+reason) }

// A stamp that differs from the wanted delay by less than this is the wanted delay.
const stampError api.Millis = 2

// explain gives a fault its cause, and names the player who is that.
func explain(fault api.Incident, members []matchlog.Player, lags []matchlog.Lag) api.Incident {
	above := fault.RTT > fault.Target
	for _, p := range members {
		if reason := plainCause(p, above, lags); reason != "" {
			return blame(fault, p, reason)
		}
	}

	p := mostOffPlan(members, above)
	if len(members) > 1 && offPlan(p, above) <= stampError {
		fault.Reason = teamBelow
		if above {
			fault.Reason = teamAbove
		}
		fault.Why = why(fault.Reason)
		return fault
	}
	switch {
	case !above:
		return blame(fault, p, belowTarget)
	case p.OwnRTT() > fault.Target+stampError:
		return blame(fault, p, aboveTarget)
	}
	return blame(fault, p, delayTooBig)
}

// plainCause returns a reason that needs no figures to explain a round trip above or below the target, or "".
func plainCause(p matchlog.Player, above bool, lags []matchlog.Lag) string {
	lagged := slices.ContainsFunc(lags, func(lag matchlog.Lag) bool { return lag.Covers(p.Client) })
	limited := p.Reason == string(balancer.AtMaxAdded) || p.Reason == string(balancer.SharedAddress) ||
		p.Reason == string(balancer.NeedsReconnect)
	switch {
	case above && lagged && p.Stamped > p.Added+stampError:
		return manualLag
	case !above && (spread.IsFailure(p.Reason) || limited):
		return p.Reason
	}
	return ""
}

// offPlan is how far a player's result is above, or below, the one that their delay was chosen for.
func offPlan(p matchlog.Player, above bool) api.Millis {
	excess := result(p) - *p.Base - p.Added
	if above {
		return excess
	}
	return -excess
}

func mostOffPlan(players []matchlog.Player, above bool) matchlog.Player {
	return slices.MaxFunc(players, func(a, b matchlog.Player) int {
		return cmp.Compare(offPlan(a, above), offPlan(b, above))
	})
}

func blame(fault api.Incident, p matchlog.Player, reason string) api.Incident {
	fault.Slot = new(p.Slot)
	fault.Player = p.Name
	fault.Reason = reason
	fault.Why = why(reason)
	return fault
}
