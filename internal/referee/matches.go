package referee

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// Older matches are left to the match log.
const keptMatches = 20

// matches has the running match of each server, and the latest finished ones.
type matches struct {
	mu       sync.Mutex // no other lock is taken under it
	running  map[string]*RunningMatch
	finished []api.MatchRecord
	// between has a judge for each server that has players, but no match.
	between map[string]*verdict.Judge
}

func (m *matches) start(match RunningMatch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running[match.Record.Server] = &match
}

// nameOn is empty for a server without a match.
func (m *matches) nameOn(server string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if match := m.running[server]; match != nil {
		return match.Record.Name
	}
	return ""
}

// addTo gives a server's status its match, and what the judge says of it.
func (m *matches) addTo(server *api.Server, lags []api.Lag) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.judgeOf(server).Show(server, matchlog.NewSample(*server, lags))
}

// judgeOf also names the server's match, if it has one.
func (m *matches) judgeOf(server *api.Server) *verdict.Judge {
	if match := m.running[server.Name]; match != nil {
		server.Match = match.Record.Name
		server.MatchID = match.Record.ID
		return &match.Judge
	}
	if judge := m.between[server.Name]; judge != nil {
		return judge
	}
	return verdict.NewJudge(verdict.DefaultTolerance, false)
}

// servers names those that have a match.
func (m *matches) servers() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.running))
}

// judge gives each server's judge a sample, and its status the answer. It returns each server's changes in a match.
func (m *matches) judge(status api.Status) []verdict.Changes {
	m.mu.Lock()
	defer m.mu.Unlock()
	changes := make([]verdict.Changes, len(status.Servers))
	between := map[string]*verdict.Judge{}
	for i := range status.Servers {
		server := &status.Servers[i]
		judge := m.judgeOf(server)
		sample := matchlog.NewSample(*server, status.Lags)
		changed := judge.Add(matchTime(), sample)
		judge.Show(server, sample)
		if server.Match != "" {
			changes[i] = changed
		} else if len(server.Players) > 0 {
			between[server.Name] = judge
		}
	}
	m.between = between
	return changes
}

// end must be given a server that has a match.
func (m *matches) end(server string) (api.MatchRecord, verdict.Changes) {
	m.mu.Lock()
	defer m.mu.Unlock()
	match := m.running[server]
	delete(m.running, server)

	record := match.Record
	record.End = matchTime()
	changes := match.Judge.Finish(record.End)
	record.Verdict = match.Judge.Verdict()
	m.finished = append(m.finished, record)
	m.finished = m.finished[max(len(m.finished)-keptMatches, 0):]
	return record, changes
}

func (m *matches) list() []api.MatchRecord {
	m.mu.Lock()
	defer m.mu.Unlock()
	records := append([]api.MatchRecord{}, m.finished...)
	for _, match := range m.running {
		record := match.Record
		record.Verdict = match.Judge.Verdict()
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b api.MatchRecord) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Server, b.Server))
	})
	return records
}

func (m *matches) copyTo(saved *Saved) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, match := range m.running {
		saved.Running = append(saved.Running, RunningMatch{Record: match.Record, Judge: match.Judge.Clone()})
	}
	saved.Finished = slices.Clone(m.finished)
}

// matchTime has the precision of the match log's times.
func matchTime() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
