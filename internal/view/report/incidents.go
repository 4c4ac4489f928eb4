package report

import (
	"fmt"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// addIncidents gives the verdicts' incidents to the servers and players that they name.
func (h *history) addIncidents(records []api.MatchRecord) {
	for _, record := range records {
		m := h.matches[record.Server]
		if m == nil || m.played.empty() {
			continue
		}
		for _, incident := range record.Verdict.Incidents {
			m.addIncident(incident)
		}
	}
}

func (m *match) addIncident(incident api.Incident) {
	// No sample covers a time in which the agent was away.
	m.played.cover(incident.Start)
	m.played.cover(incident.End)
	m.incidents = append(m.incidents, incident)
	for _, p := range m.players {
		concernsAll := incident.Slot == nil && incident.Team == ""
		if concernsAll || incident.Slot != nil && p.isNamedBy(incident) {
			p.incidents = append(p.incidents, incident)
		}
	}
}

func (p *player) isNamedBy(incident api.Incident) bool {
	return slices.Contains(p.names, incident.Player) && slices.Contains(p.slots, *incident.Slot)
}

func timesOf(incidents []api.Incident) (times series) {
	for _, incident := range incidents {
		var one series // put would replace an incident that starts at the same time
		one.put(incident.Start, incident.End, 1)
		times = append(times, one...)
	}
	return times
}

// aboveLock says how long and how far a player was above a locked target, or is empty.
func aboveLock(incidents []api.Incident, lock series) string {
	var (
		length time.Duration
		most   api.Millis
	)
	for _, incident := range incidents {
		wasLocked := lock.soonAfter(incident.Start, matchlog.LongestStep) != nil
		if wasLocked && balancer.Reason(incident.Reason) == balancer.AboveTarget && incident.Team == "" {
			length += incident.End.Sub(incident.Start)
			most = max(most, incident.RTT-incident.Target)
		}
	}
	if length == 0 {
		return ""
	}
	return fmt.Sprintf("for %s, by up to %.1f ms", verdict.Length(length), most)
}
