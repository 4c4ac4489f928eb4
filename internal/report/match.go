package report

import (
	"cmp"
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
	played                        period
	target, before, after, paused series
	players                       []*player
	// events are listed with the interventions, and decisions apart.
	events, decisions []event

	last       matchlog.Sample
	lastAt     time.Time
	seated     []*player // as last.Players
	toldTarget api.Millis
}

type player struct {
	// last is how they were last seen.
	last                                matchlog.Player
	names                               []string
	clients                             map[matchlog.Client]*period
	base, added, result, reported, lags series
	sources                             []string
}

// add refuses a sample that is not later than the last.
func (m *match) add(at time.Time, s matchlog.Sample) bool {
	if !at.After(m.lastAt) {
		return false
	}
	// The last sample held until this one, unless the agent was away. Each is first taken to last a second.
	if at.Sub(m.lastAt) <= longestStep {
		m.record(m.lastAt, at)
	}
	m.noteServer(at, s)
	m.seat(at, s)
	m.last, m.lastAt = s, at
	m.record(at, at.Add(time.Second))
	return true
}

func (m *match) record(from, to time.Time) {
	if len(m.seated) == 0 {
		return
	}
	m.played.cover(from)
	m.played.cover(to)
	var apart spread.Spread
	for i, p := range m.seated {
		now := m.last.Players[i]
		apart.Add(now.Reason, now.Base, now.Stamped)
		p.added.put(from, to, now.Stamped)
		if now.Base != nil {
			p.base.put(from, to, *now.Base)
			p.result.put(from, to, *now.Base+now.Stamped)
		}
		if now.Reported != nil {
			p.reported.put(from, to, *now.Reported)
		}
		if lag := lagOn(now, m.last); lag.Delay > 0 {
			p.lags.put(from, to, lag.Delay)
		}
		if p.clients[now.Client] == nil {
			p.clients[now.Client] = new(period)
		}
		p.clients[now.Client].cover(from)
		p.clients[now.Client].cover(to)
	}
	if m.last.Target > 0 {
		m.target.put(from, to, m.last.Target)
	}
	if m.last.Paused {
		m.paused.put(from, to, 1)
	}
	if apart.Known() {
		m.before.put(from, to, apart.Before())
		m.after.put(from, to, apart.After())
	}
}

// lagOn returns the longest lag that is set on a player's address.
func lagOn(p matchlog.Player, s matchlog.Sample) (longest matchlog.Lag) {
	for _, lag := range s.Lags {
		if lag.Covers(p.Client) && lag.Delay > longest.Delay {
			longest = lag
		}
	}
	return longest
}

func (m *match) noteServer(at time.Time, s matchlog.Sample) {
	ailing := func(s matchlog.Sample) bool { return s.Error != "" }
	switch {
	case len(s.Players)+len(m.seated) == 0:
	case ailing(s) && (s.State != m.last.State || !ailing(m.last)):
		m.events = append(m.events, event{at: at, text: fmt.Sprintf("The server is %s: %s", s.State, s.Error), fault: true})
	case !ailing(s) && ailing(m.last) && len(m.seated) > 0:
		m.events = append(m.events, event{at: at, text: "The server is well again"})
	}
	// The commands behind these may be from before the log or the selection.
	if len(s.Players) > 0 && m.played.empty() {
		if s.Paused {
			m.events = append(m.events, event{at: at, text: "The automatic delays are paused, since earlier"})
		}
		if s.Locked {
			m.events = append(m.events, event{at: at, text: fmt.Sprintf("The target is locked at %g ms, since earlier", s.Target)})
		}
	}
	if move := s.Target - m.toldTarget; s.Target > 0 && (max(move, -move) >= notableMove || s.Policy != m.last.Policy) {
		m.toldTarget = s.Target
		m.decisions = append(m.decisions, event{at: at, text: fmt.Sprintf("The target is %g ms, under the policy %s", s.Target, s.Policy)})
	}
}

// seat follows a player through a change of name by their slot, and through a reconnect by their name.
func (m *match) seat(at time.Time, s matchlog.Sample) {
	tell := func(name, text string) { m.decisions = append(m.decisions, event{at: at, player: name, text: text}) }
	seated := make([]*player, len(s.Players))
	for _, p := range m.seated {
		i := slices.IndexFunc(s.Players, func(now matchlog.Player) bool { return now.Slot == p.last.Slot && now.Addr == p.last.Addr })
		if i >= 0 {
			seated[i] = p
		} else {
			tell(p.last.Name, "is no longer listed")
		}
	}
	for i, now := range s.Players {
		p := seated[i]
		if p == nil {
			p = m.welcome(now, seated)
			seated[i], p.last = p, matchlog.Player{Name: now.Name, Reason: string(balancer.Measuring)}
			tell(now.Name, fmt.Sprint("is listed in slot ", now.Slot))
			if lag := lagOn(now, s); lag.Delay > 0 {
				text := fmt.Sprintf("A manual lag of %g ms is set, since earlier", lag.Delay)
				m.events = append(m.events, event{at: at, client: now.Client, text: text})
			}
		}
		if now.Name != p.last.Name {
			tell(now.Name, fmt.Sprintf("was called %q", p.last.Name))
		}
		if text := explain(now.Reason); text != explain(p.last.Reason) {
			tell(now.Name, text)
		}
		if now.Note != "" && now.Note != p.last.Note {
			tell(now.Name, "note: "+now.Note)
		}
		p.last, p.names, p.sources = now, with(p.names, now.Name), with(p.sources, now.Source)
	}
	m.seated = seated
}

func (m *match) welcome(now matchlog.Player, seated []*player) *player {
	for _, p := range m.players {
		if p.last.Name == now.Name && p.last.Addr == now.Addr && !slices.Contains(seated, p) {
			return p
		}
	}
	m.players = append(m.players, &player{clients: map[matchlog.Client]*period{}})
	return m.players[len(m.players)-1]
}

// with remembers the first few distinct words.
func with(words []string, word string) []string {
	if word == "" || len(words) == 8 || slices.Contains(words, word) {
		return words
	}
	return append(words, word)
}

// explain has one text for the two reasons between which evenly matched players keep changing.
func explain(reason string) string {
	return cmp.Or(map[balancer.Reason]string{
		balancer.Equalized:     "is brought to the target, or is there already",
		balancer.Slowest:       "is brought to the target, or is there already",
		balancer.Measuring:     "is being measured",
		balancer.AboveMaxPing:  "is above max_ping, and is left alone",
		balancer.AtMaxAdded:    "gets max_added, which falls short of the target",
		balancer.Exempt:        "is exempt",
		balancer.Spectator:     "is a spectator",
		balancer.NoTeam:        "has no team, and is left alone",
		balancer.Paused:        "gets no automatic delay during the pause",
		balancer.SharedAddress: "gets the smaller delay of another player at the address",
		api.NotDelayable:       "cannot be delayed: no packets to them are seen",
		balancer.Idle:          "is idle",
		balancer.NotApplied:    "shows no effect of the delay",
	}[balancer.Reason(reason)], reason)
}
