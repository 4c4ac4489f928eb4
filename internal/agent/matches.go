package agent

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"evenping/api"
	"evenping/internal/matchlog"
	"evenping/internal/state"
	"evenping/internal/verdict"
)

// Older matches are left to the match log.
const keptMatches = 20

// matches has the running match of each server, and the latest finished ones. Its zero value has none.
type matches struct {
	mu       sync.Mutex // no other lock is taken under it
	running  map[string]*state.RunningMatch
	finished []api.MatchRecord
}

func (m *matches) start(match state.RunningMatch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running == nil {
		m.running = map[string]*state.RunningMatch{}
	}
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

// addTo gives a server's status its match. An incident is a warning, unless the server has one already.
func (m *matches) addTo(server *api.Server) {
	m.mu.Lock()
	defer m.mu.Unlock()
	match := m.running[server.Name]
	if match == nil {
		return
	}
	server.Match = match.Record.Name
	server.MatchID = match.Record.ID
	if warning := match.Judge.Warning(); warning != "" && len(server.Warnings) == 0 {
		server.Warnings = []string{warning}
	}
}

// servers names those that have a match.
func (m *matches) servers() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.running))
}

// judge gives a sample to its server's match, unless that has just ended.
func (m *matches) judge(sample matchlog.Sample) verdict.Changes {
	m.mu.Lock()
	defer m.mu.Unlock()
	match := m.running[sample.Server]
	if match == nil {
		return verdict.Changes{}
	}
	return match.Judge.Add(matchTime(), sample)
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

// copyTo gives the state copies, since it is written while the cycle goes on.
func (m *matches) copyTo(saved *state.State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, match := range m.running {
		saved.Running = append(saved.Running, state.RunningMatch{Record: match.Record, Judge: match.Judge.Clone()})
	}
	saved.Finished = slices.Clone(m.finished)
}

// matchTime has the precision of the match log's times.
func matchTime() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
