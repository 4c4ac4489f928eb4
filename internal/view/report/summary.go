package report

import (
	"fmt"
	"time"

	"evenping/api"
	"evenping/internal/referee/verdict"
)

// summary is a verdict as the top of the page shows it.
type summary struct {
	ID, Name, Server, Period string
	Target                   api.Millis
	// Unfinished says that the log has no end of the match.
	Unfinished bool
	// Cut and Partial are as in api.MatchRecord.
	Cut, Partial bool

	Level                                bool
	Headline, Percent, Share, NotCounted string
	Incidents                            []incidentRow
	Unlisted                             int
	// From and To label the ends of the timeline.
	From, To string
}

type incidentRow struct {
	ID, Who, When, What string
	// Left and Width place it on the timeline, in percent.
	Left, Width float64
}

func newSummary(id string, record api.MatchRecord, logged period) summary {
	v := record.Verdict
	span := period{record.Start, record.End}
	if record.End.IsZero() {
		span.to = record.Start
		span.cover(logged.to)
		for _, incident := range v.Incidents {
			span.cover(incident.End)
		}
	}
	s := summary{
		ID:         id,
		Name:       record.Name,
		Server:     record.Server,
		Period:     span.String(),
		Target:     record.Target,
		Unfinished: record.End.IsZero(),
		Cut:        record.Cut,
		Partial:    record.Partial,
		Level:      v.Level,
		Headline:   verdict.Headline(v),
		Share:      verdict.Summary(v),
		NotCounted: verdict.NotCounted(v),
		Unlisted:   v.Unlisted,
		From:       span.formatTime(span.from),
		To:         span.formatTime(span.to),
	}
	s.Percent = verdict.Share(v)
	for i, incident := range v.Incidents {
		s.Incidents = append(s.Incidents, newIncidentRow(fmt.Sprint(id, "i", i), incident, span))
	}
	return s
}

func newIncidentRow(id string, incident api.Incident, span period) incidentRow {
	// A short incident in a long match must still be seen.
	const leastWidth = 0.6
	percent := func(d time.Duration) float64 { return 100 * d.Seconds() / max(span.length(), time.Second).Seconds() }
	length := incident.End.Sub(incident.Start)
	return incidentRow{
		ID:    id,
		Who:   verdict.Who(incident),
		When:  fmt.Sprintf("at %s for %s", span.formatTime(incident.Start), verdict.Length(length)),
		What:  verdict.What(incident),
		Left:  min(percent(incident.Start.Sub(span.from)), 100-leastWidth),
		Width: max(percent(length), leastWidth),
	}
}
