package report

import (
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

// endings finds how each match of a log ended. It sees all records, since an end may lie outside the selection.
type endings struct {
	ended []api.MatchRecord
	// open has the match of each server that has a start and no end so far.
	open map[string]*openMatch
}

type openMatch struct {
	record   api.MatchRecord
	lastSeen time.Time
	// restarted says that an agent has started since lastSeen. One that still has the match logs it in its first cycle.
	restarted bool
}

func (e *endings) add(r matchlog.Record) {
	switch {
	case r.Sample != nil:
		e.noteSample(r.Time, *r.Sample)
	case r.Command != nil && r.Command.Match != nil:
		e.noteMark(*r.Command.Match)
	case r.Command != nil && r.Command.Action == matchlog.Start:
		for _, m := range e.open {
			m.restarted = m.restarted || r.Time.After(m.lastSeen)
		}
	}
}

func (e *endings) noteSample(at time.Time, s matchlog.Sample) {
	m := e.open[s.Server]
	if m != nil && m.record.Name == s.Match && !at.Before(m.lastSeen) { // logs can overlap
		m.lastSeen = at
		m.restarted = false
	}
}

func (e *endings) noteMark(record api.MatchRecord) {
	before := e.open[record.Server]
	if before != nil && before.record.Start.Before(record.Start) {
		e.ended = append(e.ended, before.cut())
		delete(e.open, record.Server)
	}
	if !record.End.IsZero() {
		e.ended = append(e.ended, record)
	} else if e.open[record.Server] == nil {
		e.open[record.Server] = &openMatch{record: record, lastSeen: record.Start}
	}
}

// cut ends the match with its last sample.
func (m *openMatch) cut() api.MatchRecord {
	record := m.record
	record.End = m.lastSeen
	record.Cut = true
	return record
}

// complete gives a match its end, if it has had one. noneRuns says that no match can still be running.
func (e *endings) complete(record api.MatchRecord, noneRuns bool) api.MatchRecord {
	if !record.End.IsZero() {
		return record
	}
	for _, ended := range e.ended {
		// A match whose start is in a part of the log that is gone has no ID.
		within := ended.Server == record.Server && period{ended.Start, ended.End}.has(record.Start)
		if ended.ID == record.ID || record.ID == "" && within {
			return ended
		}
	}
	if m := e.open[record.Server]; m != nil && m.record.ID == record.ID && (m.restarted || noneRuns) {
		return m.cut()
	}
	return record
}
