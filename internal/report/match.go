package report

import (
	"fmt"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/matchlog"
	"evenping/internal/spread"
)

const (
	// A smaller move of the target is not worth a line.
	notableMove api.Millis = 5
	// After a longer time without a record, the agent was away.
	longestStep = matchlog.SampleEvery + 2*time.Second
)

// match is one server's history.
type match struct {
	name string
	// played covers the samples that have players.
	played         period
	target, paused series
	// failed has the times at which the agent could not measure or delay some player.
	failed series
	// The spread of the bases, and of the results.
	spreadBefore, spreadAfter series
	players                   []*player
	// events are listed with the interventions, and decisions apart.
	events, decisions []event

	last   matchlog.Sample
	lastAt time.Time
	// present has the players of the last sample, in its order.
	present []*player
	// listedTarget is the latest target that decisions name.
	listedTarget api.Millis
}

// add takes in a sample that is later than the last.
func (m *match) add(at time.Time, s matchlog.Sample) {
	// The last sample held until this one, unless the agent was away. Each is first taken to last a second.
	if at.Sub(m.lastAt) <= longestStep {
		m.recordLast(at)
	}
	m.noteError(at, s)
	m.noteEarlierControls(at, s)
	m.noteTarget(at, s)
	m.updatePlayers(at, s)
	m.last = s
	m.lastAt = at
	m.recordLast(at.Add(time.Second))
}

// recordLast puts the last sample's figures into the series, as lasting until the given time.
func (m *match) recordLast(to time.Time) {
	if len(m.present) == 0 {
		return
	}
	from := m.lastAt
	m.played.cover(from)
	m.played.cover(to)

	var apart spread.Spread
	for _, p := range m.present {
		p.recordLast(from, to, m.last.Lags)
		apart.Add(p.last.Reason, p.last.Base, p.last.Stamped)
		if spread.IsFailure(p.last.Reason) {
			m.failed.put(from, to, 1)
		}
	}
	if apart.Known() {
		m.spreadBefore.put(from, to, apart.Before())
		m.spreadAfter.put(from, to, apart.After())
	}
	if m.last.Target > 0 {
		m.target.put(from, to, m.last.Target)
	}
	if m.last.Paused {
		m.paused.put(from, to, 1)
	}
}

// noteError lists the start and the end of a server's error, unless nobody plays there.
func (m *match) noteError(at time.Time, s matchlog.Sample) {
	if len(s.Players) == 0 && len(m.present) == 0 {
		return
	}
	failing := s.Error != ""
	wasFailing := m.last.Error != ""
	switch {
	case failing && (!wasFailing || s.State != m.last.State):
		text := fmt.Sprintf("The server is %s: %s", s.State, s.Error)
		m.events = append(m.events, event{at: at, text: text, fault: true})
	case !failing && wasFailing && len(m.present) > 0:
		m.events = append(m.events, event{at: at, text: "The server works again"})
	}
}

// noteEarlierControls lists those in force when play begins. Their commands may be outside the log or the selection.
func (m *match) noteEarlierControls(at time.Time, s matchlog.Sample) {
	if len(s.Players) == 0 || !m.played.empty() {
		return
	}
	if s.Paused {
		m.events = append(m.events, event{at: at, text: "The automatic delays are paused, since earlier"})
	}
	if s.Locked {
		text := fmt.Sprintf("The target is locked at %g ms, since earlier", s.Target)
		m.events = append(m.events, event{at: at, text: text})
	}
}

func (m *match) noteTarget(at time.Time, s matchlog.Sample) {
	move := max(s.Target-m.listedTarget, m.listedTarget-s.Target)
	if s.Target > 0 && (move >= notableMove || s.Policy != m.last.Policy) {
		m.listedTarget = s.Target
		m.noteDecision(at, "", fmt.Sprintf("The target is %g ms, under the policy %s", s.Target, s.Policy))
	}
}

func (m *match) noteDecision(at time.Time, player, text string) {
	m.decisions = append(m.decisions, event{at: at, player: player, text: text})
}

// updatePlayers follows a player through a change of name by their slot, and through a reconnect by their name.
func (m *match) updatePlayers(at time.Time, s matchlog.Sample) {
	present := make([]*player, len(s.Players))
	for _, p := range m.present {
		i := slices.IndexFunc(s.Players, p.hasSlotOf)
		if i >= 0 {
			present[i] = p
		} else {
			m.noteDecision(at, p.last.Name, "is no longer listed")
		}
	}
	for i, now := range s.Players {
		if present[i] == nil {
			present[i] = m.findOrAddPlayer(now, present)
			present[i].last = matchlog.Player{Name: now.Name, Reason: string(balancer.Measuring)}
			m.noteArrival(at, now, s.Lags)
		}
		m.noteChanges(at, present[i].last, now)
		present[i].update(now)
	}
	m.present = present
}

// findOrAddPlayer looks among those who were here earlier, and are not present.
func (m *match) findOrAddPlayer(now matchlog.Player, present []*player) *player {
	for _, p := range m.players {
		if p.last.Name == now.Name && p.last.Addr == now.Addr && !slices.Contains(present, p) {
			return p
		}
	}
	p := &player{clients: map[matchlog.Client]*period{}}
	m.players = append(m.players, p)
	return p
}

func (m *match) noteArrival(at time.Time, p matchlog.Player, lags []matchlog.Lag) {
	m.noteDecision(at, p.Name, fmt.Sprint("is listed in slot ", p.Slot))
	if lag := longestLag(p.Client, lags); lag > 0 {
		text := fmt.Sprintf("A manual lag of %g ms is set, since earlier", lag)
		m.events = append(m.events, event{at: at, client: p.Client, text: text})
	}
}

func (m *match) noteChanges(at time.Time, before, now matchlog.Player) {
	if now.Name != before.Name {
		m.noteDecision(at, now.Name, fmt.Sprintf("was called %q", before.Name))
	}
	if text := explain(now.Reason); text != explain(before.Reason) {
		m.noteDecision(at, now.Name, text)
	}
	if now.Note != "" && now.Note != before.Note {
		m.noteDecision(at, now.Name, "note: "+now.Note)
	}
}
