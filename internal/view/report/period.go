package report

import "time"

// period is a span of time that grows to cover what it is shown.
type period struct{ from, to time.Time }

func (p period) empty() bool { return p.from.IsZero() }

func (p period) length() time.Duration { return p.to.Sub(p.from) }

func (p *period) cover(t time.Time) {
	if p.empty() || t.Before(p.from) {
		p.from = t
	}
	if t.After(p.to) {
		p.to = t
	}
}

func (p period) has(t time.Time) bool { return !t.Before(p.from) && !t.After(p.to) }

func (p period) String() string {
	return p.from.Local().Format(time.DateTime) + " to " + p.to.Local().Format(time.DateTime+" MST")
}

// formatTime leaves out the date where that can only be the period's.
func (p period) formatTime(t time.Time) string {
	date := func(t time.Time) string { return t.Local().Format(time.DateOnly) }
	if date(t) == date(p.from) && date(t) == date(p.to) {
		return t.Local().Format(time.TimeOnly)
	}
	return t.Local().Format(time.DateTime)
}
