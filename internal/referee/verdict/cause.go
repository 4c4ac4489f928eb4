package verdict

import (
	"cmp"
	"slices"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/referee/matchlog"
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

	// These two are part of every join, start and `on`. They are incidents only if they last.
	adjusting      = "adjusting"
	stillMeasuring = string(balancer.Measuring)
)

var whys = map[string]string{
	aboveTarget:    "their own ping was above the target",
	belowTarget:    "they had less delay than their own ping called for",
	delayTooBig:    "they had more delay than their own ping called for",
	manualLag:      "a manual lag was set on them",
	teamAbove:      "the team's own pings were above the target",
	teamBelow:      "the team's delays did not bring it up to the target",
	agentAway:      "the agent was not running, or its log has a gap",
	serverDown:     "the server did not answer the agent, so nobody was delayed",
	adjusting:      "their delay took long to reach its value",
	stillMeasuring: "their ping took long to measure",

	string(balancer.NeedsReconnect): "the game accepts that much delay only from the start of a connection",
	string(balancer.AtMaxAdded):     "max_added was too small to bring them up to the target",
	string(balancer.SharedAddress):  "they got the smaller delay of another player at their address",
	string(balancer.NotApplied):     "their delay had no effect",
	string(balancer.Exempt):         "they were exempted from the delays during the match",
	api.NoAnswer:                    "their line was dead: they answered none of the server's packets",
	api.NotDelayable:                "no packets to them were seen",
	api.Uncertain:                   "their ping was known less exactly than the tolerance",
	api.FewerPackets:                "the game sent fewer packets after their delay rose",
	api.Unmeasured:                  "their ping could not be measured",
}

func why(reason string) string { return cmp.Or(whys[reason], "they had the reason "+reason) }

// A stamp that differs from the wanted delay by less than this is the wanted delay.
const stampError api.Millis = 2

// explain gives a fault its cause, and names the player who is that.
func (j *Judge) explain(fault api.Incident, members []matchlog.Player, lags []matchlog.Lag) api.Incident {
	above := fault.RTT > fault.Target
	for _, p := range members {
		if reason := plainCause(p, above, lags); reason != "" {
			return blame(fault, p, reason)
		}
	}

	byDrift := func(a, b matchlog.Player) int { return cmp.Compare(j.drift(a, above), j.drift(b, above)) }
	p := slices.MaxFunc(members, byDrift)
	if len(members) > 1 && j.drift(p, above) <= j.Totals.Tolerance {
		return j.explainTeam(fault, members, above)
	}
	aboveByItself := above && p.OwnRTT() > fault.Target+stampError
	switch {
	case aboveByItself && balancer.Reason(p.Reason) != balancer.Newcomer:
		return blame(fault, p, aboveTarget)
	case isAdjusting(p):
		return blame(fault, p, adjusting)
	case !above:
		return blame(fault, p, belowTarget)
	}
	return blame(fault, p, delayTooBig)
}

// explainTeam is for a team in which no line has changed. It names a player who is new to the team, if there is one.
func (j *Judge) explainTeam(fault api.Incident, members []matchlog.Player, above bool) api.Incident {
	if i := slices.IndexFunc(members, isAdjusting); i >= 0 {
		return blame(fault, members[i], adjusting)
	}
	fault.Reason = teamBelow
	if above {
		fault.Reason = teamAbove
	}
	fault.Why = why(fault.Reason)
	for _, p := range members {
		if _, wasThere := j.WhenLevel[placeOf(p)]; !wasThere && len(j.WhenLevel) > 0 {
			return blame(fault, p, fault.Reason)
		}
	}
	return fault
}

// plainCause returns a reason that needs no figures to explain a round trip above or below the target, or "".
func plainCause(p matchlog.Player, above bool, lags []matchlog.Lag) string {
	lagged := slices.ContainsFunc(lags, func(lag matchlog.Lag) bool { return lag.Covers(p.Client) })
	limited := p.Reason == string(balancer.AtMaxAdded) || p.Reason == string(balancer.SharedAddress) ||
		p.Reason == string(balancer.NeedsReconnect) || p.Reason == exempted
	switch {
	case above && lagged && p.Stamped > p.Added+stampError:
		return manualLag
	case !above && (IsFailure(p.Reason) || limited):
		return publicReason(p)
	}
	return ""
}

// isAdjusting reports whether a player's delay, or the target, is on its way to a new value.
func isAdjusting(p matchlog.Player) bool {
	switch balancer.Reason(p.Reason) {
	case balancer.Ramping, balancer.Newcomer, balancer.Paused:
		return true
	}
	return max(p.Stamped-p.Added, p.Added-p.Stamped) > stampError
}

// drift is how far a player's result has moved up, or down: from the one that their
// delay was chosen for, or from the one that they had when the teams were last level.
func (j *Judge) drift(p matchlog.Player, above bool) api.Millis {
	planned := *p.Base + p.Added
	earlier, known := j.WhenLevel[placeOf(p)]
	if !known {
		earlier = planned
	}
	if above {
		return result(p) - min(planned, earlier)
	}
	return max(planned, earlier) - result(p)
}

func blame(fault api.Incident, p matchlog.Player, reason string) api.Incident {
	fault.Slot = new(p.Slot)
	fault.Player = p.Name
	fault.Reason = reason
	fault.Why = why(reason)
	return fault
}
