package page

import (
	"evenping/api"
	"evenping/internal/referee/verdict"
)

// summary answers a viewer's first question.
type summary struct {
	State    string `json:"state"`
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

func summarize(server api.Server, judged api.Judgement) summary {
	s := summary{State: judged.State, Headline: judged.Headline, Gap: judged.Gap, BaseGap: judged.BaseGap}
	if judged.Teams {
		for _, t := range verdict.Teams(server.Players) {
			s.Teams = append(s.Teams, team{publicText(t.Name), tenths(t.Result)})
		}
	}
	return s
}
