package page

import (
	"slices"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/spread"
	"evenping/internal/verdict"
)

// state is whether the players have the same ping.
type state string

const (
	level   state = "level"
	apart   state = "apart"
	unknown state = "unknown"
)

// summary answers a viewer's first question.
type summary struct {
	State    state  `json:"state"`
	Headline string `json:"headline"`
	// Gap is between the highest result and the lowest, or between the teams' means. BaseGap is the same without delays.
	Gap     *api.Millis `json:"gap_ms"`
	BaseGap *api.Millis `json:"base_gap_ms"`
	// Teams are there only while they, and not the players, are equalized.
	Teams []team `json:"teams,omitempty"`
}

type team struct {
	Name   string      `json:"name"`
	Result *api.Millis `json:"result_ms"`
}

func summarize(server api.Server, faulty bool) summary {
	var s summary
	sides := spread.Of(server.Players)
	teams := spread.Teams(server.Players)
	if balancer.Policy(server.Policy) == balancer.Teams && len(teams) > 0 {
		sides = spread.OfTeams(teams)
		for _, t := range teams {
			s.Teams = append(s.Teams, team{publicText(t.Name), tenths(t.Result)})
		}
	}
	if sides.Known() {
		s.Gap = tenths(sides.After())
		s.BaseGap = tenths(sides.Before())
	}
	s.State, s.Headline = judge(server, s.Gap, faulty)
	return s
}

// judge says "Level" only of what is known to be.
func judge(server api.Server, gap *api.Millis, faulty bool) (state, string) {
	anyPlayer := func(is func(api.Player) bool) bool {
		return slices.ContainsFunc(server.Players, func(p api.Player) bool { return verdict.Competes(p.Reason) && is(p) })
	}
	switch {
	case server.State == api.Starting:
		return unknown, "Starting"
	case server.State != api.OK:
		return unknown, "The server does not answer"
	case server.Paused:
		return apart, "Delays are off"
	case faulty, anyPlayer(hasFailed):
		return apart, "Not equalized"
	case anyPlayer(isLoading):
		return unknown, "Loading"
	case gap != nil && *gap > verdict.DefaultTolerance, anyPlayer(hasFewerPackets):
		return apart, "Not level"
	case anyPlayer(isBeingMeasured):
		return unknown, "Measuring"
	case gap == nil:
		return unknown, "Waiting for players"
	case anyPlayer(isUncertain):
		return unknown, "Not known to be level"
	}
	return level, "Level"
}

func hasFailed(p api.Player) bool { return spread.IsFailure(p.Reason) }

func hasFewerPackets(p api.Player) bool { return p.Reason == api.FewerPackets }

func isUncertain(p api.Player) bool { return p.Reason == api.Uncertain }

func isLoading(p api.Player) bool { return p.Loading }

func isBeingMeasured(p api.Player) bool {
	return p.Base == nil || balancer.Reason(p.Reason) == balancer.Measuring
}
