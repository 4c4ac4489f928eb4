package agent

import (
	"fmt"
	"strings"
	"time"

	"evenping/api"
	"evenping/internal/control"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// markStart tells the agent's log, the match log and the event stream.
func (a *agent) markStart(by control.Caller, match api.MatchRecord) {
	text := fmt.Sprintf("the match %s has started, locked at %.1f ms", match.Name, match.Target)
	a.log.Info().Str("by", string(by)).Str("server", match.Server).Msg(text)
	a.record(by, matchlog.Command{
		Action: matchlog.MatchStart, Server: match.Server, Match: &match,
		Value: match.Target.Duration().Round(100 * time.Microsecond),
	})
	a.events.Publish(api.Event{
		Time: match.Start, Kind: api.EventMatchStart, Server: match.Server, Text: text, Match: match.Name,
		Target: &api.EventTargetState{Target: match.Target, Locked: true},
	})
}

// markEnd is like markStart.
func (a *agent) markEnd(by control.Caller, match api.MatchRecord) {
	text := fmt.Sprintf("the match %s has ended: %s", match.Name, strings.ToLower(verdict.Headline(match.Verdict)))
	a.log.Info().Str("by", string(by)).Str("server", match.Server).Float64("level_share", match.Verdict.Share).Msg(text)
	a.record(by, matchlog.Command{Action: matchlog.MatchEnd, Server: match.Server, Match: &match})
	a.events.Publish(api.Event{
		Time: match.End, Kind: api.EventMatchEnd, Server: match.Server, Text: text, Match: match.Name,
		Verdict: &match.Verdict,
	})
}

// markIncidents leaves out the match log, which gets them with the verdict.
func (a *agent) markIncidents(server, match string, changes verdict.Changes) {
	for _, incident := range changes.Begun {
		text := fmt.Sprintf("%s: %s", verdict.Who(incident), verdict.What(incident))
		a.log.Warn().Str("server", server).Str("match", match).Str("reason", incident.Reason).Msg(text)
		a.events.Publish(incidentEvent(api.EventIncidentStart, server, match, text, incident))
	}
	for _, incident := range changes.Ended {
		length := verdict.Length(incident.End.Sub(incident.Start))
		text := fmt.Sprintf("%s: over after %s, %s", verdict.Who(incident), length, verdict.What(incident))
		a.log.Info().Str("server", server).Str("match", match).Str("reason", incident.Reason).Msg(text)
		a.events.Publish(incidentEvent(api.EventIncidentEnd, server, match, text, incident))
	}
}

func incidentEvent(kind api.EventKind, server, match, text string, incident api.Incident) api.Event {
	event := api.Event{
		Kind: kind, Server: server, Text: text, Match: match,
		Gap: incident.Gap, Reason: incident.Reason, Incident: &incident,
	}
	if incident.Slot != nil {
		event.Player = &api.EventPlayer{Slot: *incident.Slot, Name: incident.Player}
	}
	return event
}
