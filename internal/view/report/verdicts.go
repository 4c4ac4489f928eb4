package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// verdicts judges each match of a log. Of a server without one, it judges all that is selected.
type verdicts struct {
	filter   Filter
	marked   []*judgedMatch
	unmarked map[string]*judgedMatch
	endings  endings
}

// judgedMatch is a match as its latest mark has it, and the judge of its samples.
type judgedMatch struct {
	record  api.MatchRecord
	judge   *verdict.Judge
	sampled period
}

func newVerdicts(filter Filter) *verdicts {
	v := &verdicts{filter: filter, unmarked: map[string]*judgedMatch{}}
	v.endings.open = map[string]*openMatch{}
	if filter.Match != nil {
		v.noteMark(*filter.Match)
	}
	return v
}

func (v *verdicts) newMatch(record api.MatchRecord, marked bool) *judgedMatch {
	tolerance := cmp.Or(v.filter.Tolerance, record.Verdict.Tolerance, verdict.DefaultTolerance)
	return &judgedMatch{record: record, judge: verdict.NewJudge(tolerance, marked)}
}

// noteCommand is given the commands from before the selection too, since a match may last into it.
func (v *verdicts) noteCommand(c matchlog.CommandRecord) {
	switch {
	case c.Match != nil:
		v.noteMark(*c.Match)
	case c.Action == matchlog.Stop, c.Action == matchlog.DelaysLost:
		v.interrupt(c.Server, false)
	case c.Action == matchlog.Restart:
		v.interrupt(c.Server, true)
	}
}

// interrupt tells the running matches on a server, or on all for no name, that the agent was away.
func (v *verdicts) interrupt(server string, delaysStayed bool) {
	for _, m := range v.marked {
		isRunning := m.record.End.IsZero() || v.filter.Match != nil // the filter lets nothing later through
		if isRunning && (server == "" || server == m.record.Server) {
			m.judge.Interrupt(delaysStayed)
		}
	}
}

func (v *verdicts) noteMark(record api.MatchRecord) {
	ended := !record.End.IsZero()
	for _, m := range v.marked {
		lacksStart := m.record.ID == "" && m.record.Server == record.Server && m.record.Name == record.Name
		if ended && (m.record.ID == record.ID || lacksStart) {
			m.record = record
		}
		if m.record.ID == record.ID {
			return
		}
	}
	v.marked = append(v.marked, v.newMatch(record, true))
}

func (v *verdicts) noteSample(at time.Time, s matchlog.Sample) {
	m := v.matchOf(at, s)
	// The agent has judged from the match's start, and the log has its first sample up to a cycle later.
	start := m.record.Start
	if m.sampled.empty() && at.Sub(start) <= time.Second && !start.Before(v.filter.From) {
		m.judge.Add(start, s)
	}
	m.sampled.cover(at)
	m.judge.Add(at, s)
}

func (v *verdicts) matchOf(at time.Time, s matchlog.Sample) *judgedMatch {
	if s.Match == "" {
		if v.unmarked[s.Server] == nil {
			v.unmarked[s.Server] = v.newMatch(api.MatchRecord{Server: s.Server}, false)
		}
		return v.unmarked[s.Server]
	}
	for _, m := range slices.Backward(v.marked) {
		if m.record.Server == s.Server && m.record.Name == s.Match && !m.record.Start.After(at) {
			return m
		}
	}
	// Its start was in a part of the log that is gone.
	m := v.newMatch(api.MatchRecord{Server: s.Server, Name: s.Match, Start: at, Target: s.Target}, true)
	v.marked = append(v.marked, m)
	return m
}

// finish returns the matches with their verdicts, and after them the servers that had play but no match.
func (v *verdicts) finish() []api.MatchRecord {
	for _, m := range v.marked {
		m.record = v.endings.complete(m.record, v.filter.NoneRuns)
	}
	if v.filter.Match != nil {
		return []api.MatchRecord{v.marked[0].result(v.filter)}
	}
	records := []api.MatchRecord{}
	for _, m := range v.marked {
		if !m.sampled.empty() {
			records = append(records, m.result(v.filter))
			delete(v.unmarked, m.record.Server)
		}
	}
	for _, server := range slices.Sorted(maps.Keys(v.unmarked)) {
		record := v.unmarked[server].result(v.filter)
		if record.Verdict.PlayingTime+record.Verdict.OffTime > 0 {
			records = append(records, record)
		}
	}
	return records
}

// result keeps the agent's verdict where that covers the same, so that a report says what `match end` said.
func (m *judgedMatch) result(filter Filter) api.MatchRecord {
	record := m.record
	ended := !record.End.IsZero()
	lacksStart := record.Name != "" && record.Start.Before(filter.From)
	lacksEnd := !filter.To.IsZero() && record.End.After(filter.To)
	whole := ended && !record.Cut && !lacksStart && !lacksEnd
	sameTolerance := filter.Tolerance == 0 || filter.Tolerance == record.Verdict.Tolerance
	if m.sampled.empty() || whole && sameTolerance {
		return record
	}

	end := record.End
	if !ended || lacksEnd {
		end = m.sampled.to.Add(time.Second)
	}
	m.judge.Finish(end)
	record.Verdict = m.judge.Verdict()
	if record.Start.IsZero() || record.Start.Before(filter.From) {
		record.Start = m.sampled.from
	}
	if record.Name == "" || lacksEnd {
		record.End = end
	}
	record.Partial = lacksStart || lacksEnd
	return record
}
