package referee

import (
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// journal tells the agent's log, the match log and the event stream what has happened.
type journal struct {
	log      zerolog.Logger
	matchLog *matchlog.Log
	publish  func(api.Event)
}

func (j journal) record(by Caller, command matchlog.Command) {
	command.By = string(by)
	j.matchLog.Command(command)
}

func (j journal) matchStart(by Caller, match api.MatchRecord) {
	text := fmt.Sprintf("the match %s has started, locked at %.1f ms", match.Name, match.Target)
	j.log.Info().Str("by", string(by)).Str("server", match.Server).Msg(text)
	j.record(by, matchlog.Command{
		Action: matchlog.MatchStart, Server: match.Server, Match: &match,
		Value: match.Target.Duration().Round(100 * time.Microsecond),
	})
	j.publish(api.Event{
		Time: match.Start, Kind: api.EventMatchStart, Server: match.Server, Text: text, Match: match.Name,
		Target: &api.EventTargetState{Target: match.Target, Locked: true},
	})
}

func (j journal) matchEnd(by Caller, match api.MatchRecord, last verdict.Changes) {
	j.incidents(match.Server, match.Name, last)
	text := fmt.Sprintf("the match %s has ended: %s", match.Name, strings.ToLower(verdict.Headline(match.Verdict)))
	j.log.Info().Str("by", string(by)).Str("server", match.Server).Float64("level_share", match.Verdict.Share).Msg(text)
	j.record(by, matchlog.Command{Action: matchlog.MatchEnd, Server: match.Server, Match: &match})
	j.publish(api.Event{
		Time: match.End, Kind: api.EventMatchEnd, Server: match.Server, Text: text, Match: match.Name,
		Verdict: &match.Verdict,
	})
}

// incidents leaves out the match log, which gets them with the verdict.
func (j journal) incidents(server, match string, changes verdict.Changes) {
	for _, incident := range changes.Begun {
		text := fmt.Sprintf("%s: %s", verdict.Who(incident), verdict.What(incident))
		j.log.Warn().Str("server", server).Str("match", match).Str("reason", incident.Reason).Msg(text)
		j.publish(incidentEvent(api.EventIncidentStart, server, match, text, incident))
	}
	for _, incident := range changes.Ended {
		length := verdict.Length(incident.End.Sub(incident.Start))
		text := fmt.Sprintf("%s: over after %s, %s", verdict.Who(incident), length, verdict.What(incident))
		j.log.Info().Str("server", server).Str("match", match).Str("reason", incident.Reason).Msg(text)
		j.publish(incidentEvent(api.EventIncidentEnd, server, match, text, incident))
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

func (j journal) control(by Caller, request api.MatchRequest, matches []api.Match) {
	changed := filter(matches, func(m api.Match) bool { return m.SkippedFor == "" })
	for _, m := range changed {
		j.log.Info().Str("by", string(by)).Str("server", m.Server).Bool("paused", m.Paused).
			Float64("locked_at_ms", float64(m.LockedAt)).Msg(string(request.Action))
	}
	command := matchlog.Command{
		Action: matchlog.Action(request.Action), Server: request.Server, Value: request.Target.Duration(),
	}
	if len(changed) == len(matches) {
		j.record(by, command)
		return
	}
	// A command for all servers would appear in the report of a match that it has not touched.
	for _, m := range changed {
		command.Server = m.Server
		j.record(by, command)
	}
}

func (j journal) exemptions(by Caller, action matchlog.Action, exemptions []api.Exemption) {
	for _, e := range exemptions {
		j.log.Info().Str("by", string(by)).Str("server", e.Server).Str("player", e.Name).Stringer("addr", e.Addr).
			Msg(string(action))
		j.record(by, matchlog.Command{Action: action, Server: e.Server, Addr: e.Addr})
	}
}

func (j journal) names(by Caller, action matchlog.Action, clients []api.NamedClient) {
	for _, c := range clients {
		j.log.Info().Str("by", string(by)).Str("server", c.Server).Stringer("addr", c.Addr).Str("player", c.Name).
			Str("team", c.Team).Bool("spectator", c.Spectator != nil && *c.Spectator).Msg(string(action))
		j.record(by, matchlog.Command{Action: action, Server: c.Server, Addr: c.Addr, Identity: c.Identity})
	}
}

func (j journal) lags(by Caller, action matchlog.Action, lasts time.Duration, lags ...api.Lag) {
	for _, lag := range lags {
		j.log.Info().Str("by", string(by)).Stringer("addr", lag.Addr).Float64("delay_ms", float64(lag.Delay)).
			Msg(string(action))
		j.record(by, matchlog.Command{
			Action: action, Server: lag.Server, Addr: lag.Addr, Value: lag.Delay.Duration(), For: lasts,
		})
	}
}
