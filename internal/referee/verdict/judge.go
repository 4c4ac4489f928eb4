// Package verdict is the one judge of whether players are level, and of who is not. The agent gives it each
// server's samples, and a report those of a match log. Status, the page and the events only show its answers.
package verdict

import (
	"maps"
	"slices"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

const (
	// DefaultTolerance is how far apart players may be, unless a referee says otherwise.
	DefaultTolerance api.Millis = 5

	// An incident goes on through a level time that is shorter than this.
	shortestBreak = 3 * time.Second
	// Under twice the tolerance, a difference must last this long to be an incident. It lowers the share anyway.
	shortestSmallIncident = 2500 * time.Millisecond
	// Measuring a player and raising the delays may take this long, before that is an incident.
	longestAdjustment = 20 * time.Second
	// A match with the delays off for more than this share of it is not Level.
	mostOff      = 0.1
	maxIncidents = 100
	maxBases     = 1024
)

// Judge adds up a server's samples. The saved state has it in this form.
type Judge struct {
	// Continuous says that play goes on while nothing is measured, as it does between a match's start and its end.
	Continuous bool `json:"continuous"`
	// Totals has the times, and the incidents that are over.
	Totals api.Verdict    `json:"totals"`
	Open   []api.Incident `json:"open,omitempty"`

	// Latest is what has held since CountedTo.
	Latest    Finding   `json:"latest"`
	CountedTo time.Time `json:"counted_to"`
	// Bases has each player's latest round trip, to judge them by while they are measured again.
	Bases map[string]api.Millis `json:"bases,omitempty"`
	// Played has the slots and addresses of those who have competed, so that an exemption does not hide them.
	Played map[string]bool `json:"played,omitempty"`
	// WhenLevel has each player's result from when the teams were last level, to tell whose has changed.
	WhenLevel map[string]api.Millis `json:"when_level,omitempty"`
	// Lock is the latest target that was locked.
	Lock api.Millis `json:"lock_ms,omitempty"`
}

// Changes are the incidents that have begun and ended in one step.
type Changes struct {
	Begun, Ended []api.Incident
}

// NewJudge has seen no sample yet.
func NewJudge(tolerance api.Millis, continuous bool) *Judge {
	return &Judge{Continuous: continuous, Totals: api.Verdict{Tolerance: tolerance}}
}

// Clone returns a copy that later samples do not change.
func (j *Judge) Clone() Judge {
	clone := *j
	clone.Totals.Incidents = slices.Clone(j.Totals.Incidents)
	clone.Open = slices.Clone(j.Open)
	clone.Totals.Notes = slices.Clone(j.Totals.Notes)
	clone.Bases = maps.Clone(j.Bases)
	clone.Played = maps.Clone(j.Played)
	clone.WhenLevel = maps.Clone(j.WhenLevel)
	return clone
}

// Add takes in a sample, which holds until the next.
func (j *Judge) Add(at time.Time, s matchlog.Sample) Changes {
	changes := j.countTo(at)
	j.Latest = j.assess(s)
	j.addNotes(s)
	j.remember(s)
	return changes
}

// IsSteady reports whether no fault is on its way to becoming an incident. Samples may then come seldom,
// if it does not matter when exactly a new fault begins.
func (j *Judge) IsSteady() bool {
	isNew := func(open api.Incident) bool { return !j.isNotable(open) }
	return len(j.Open) == len(j.Latest.Faults) && !slices.ContainsFunc(j.Open, isNew)
}

// Interrupt says that the agent was away after the latest sample. A restart can leave the delays in place.
func (j *Judge) Interrupt(delaysStayed bool) {
	j.Latest = j.unseen(agentAway)
	if delaysStayed {
		j.Latest = Finding{Kind: Waiting}
	}
}

// Finish counts the time up to the end, and ends all incidents.
func (j *Judge) Finish(end time.Time) Changes {
	changes := j.countTo(end)
	changes.Ended = append(changes.Ended, j.closeIncidents(end.Add(shortestBreak))...)
	return changes
}

// Verdict covers the time that is counted so far.
func (j *Judge) Verdict() api.Verdict {
	v := j.Totals
	v.Incidents = append([]api.Incident{}, v.Incidents...)
	for _, incident := range j.Open {
		if j.isNotable(incident) {
			list(&v, incident)
		}
	}
	slices.SortStableFunc(v.Incidents, func(a, b api.Incident) int { return a.Start.Compare(b.Start) })
	if v.PlayingTime > 0 {
		v.Share = float64(v.LevelTime / v.PlayingTime)
		v.Level = len(v.Incidents) == 0 && !wasMostlyApart(v) && shortfall(v, j.Continuous) == ""
	}
	return v
}

// countTo takes a long time without a sample for one in which the agent was away.
func (j *Judge) countTo(now time.Time) (changes Changes) {
	from := j.CountedTo
	j.CountedTo = now
	if from.IsZero() || !now.After(from) {
		return Changes{} // the first sample, or a clock that was set back
	}
	finding := j.Latest
	if now.Sub(from) > matchlog.LongestStep {
		changes.Begun = j.count(finding, from, from.Add(time.Second))
		from = from.Add(time.Second)
		finding = j.unseen(agentAway)
	}
	changes.Begun = append(changes.Begun, j.count(finding, from, now)...)
	changes.Ended = j.closeIncidents(now)
	return changes
}

// unseen is the finding for a time without measurements. In a match, that is not known to be level.
func (j *Judge) unseen(reason string) Finding {
	if !j.Continuous {
		return Finding{}
	}
	return Finding{Kind: NotLevel, Faults: []api.Incident{{Reason: reason, Why: why(reason)}}}
}

// count returns the incidents that have become notable.
func (j *Judge) count(finding Finding, from, to time.Time) (begun []api.Incident) {
	if finding.Kind == Unlisted {
		finding = j.unseen(serverDown)
	}
	if finding.Kind == Measuring && len(j.standing(finding, from)) > 0 {
		finding.Kind = NotLevel
	}
	j.addTime(finding, api.ToMillis(to.Sub(from)))
	open := indexByKind(j.Open)
	for _, fault := range finding.Faults {
		i, isOpen := open[kindOf(fault)]
		wasNotable := isOpen && j.isNotable(j.Open[i])
		if !isOpen {
			fault.Start = from
			i = len(j.Open)
			open[kindOf(fault)] = i
			j.Open = append(j.Open, fault)
		}
		incident := &j.Open[i]
		if !wasNotable && isOrdinary(*incident) && !isOrdinary(fault) {
			*incident = fault
			incident.Start = from
		}
		extend(incident, fault, to)
		if !wasNotable && j.isNotable(*incident) {
			begun = append(begun, *incident)
		}
	}
	return begun
}

func (j *Judge) addTime(finding Finding, length api.Millis) {
	v := &j.Totals
	v.Teams = v.Teams || finding.Teams
	switch finding.Kind {
	case Level:
		v.PlayingTime += length
		v.LevelTime += length
		if finding.Unsure {
			v.UnsureTime += length
		}
	case NotLevel:
		v.PlayingTime += length
	case Off:
		v.OffTime += length
	case Loading:
		v.LoadingTime += length
	case Waiting, Measuring:
		v.WaitingTime += length
	}
}

// incidentKind is the same for the faults that make one incident.
type incidentKind struct {
	// A time above the target is not one with a time below it, since they favour different sides.
	measured, above bool
	reason, team    string
	hasSlot         bool
	slot            int
}

func kindOf(fault api.Incident) incidentKind {
	kind := incidentKind{reason: fault.Reason}
	if fault.Gap > 0 {
		kind = incidentKind{measured: true, above: fault.RTT > fault.Target, team: fault.Team}
	}
	if kind.team == "" && fault.Slot != nil {
		kind.hasSlot = true
		kind.slot = *fault.Slot
	}
	return kind
}

func indexByKind(incidents []api.Incident) map[incidentKind]int {
	index := make(map[incidentKind]int, len(incidents))
	for i, incident := range slices.Backward(incidents) {
		index[kindOf(incident)] = i
	}
	return index
}

// extend keeps an incident's worst moment.
func extend(incident *api.Incident, fault api.Incident, to time.Time) {
	if fault.Gap > incident.Gap && (isOrdinary(*incident) || !isOrdinary(fault)) {
		fault.Start = incident.Start
		*incident = fault
	}
	incident.End = to
}

// isOrdinary reports whether a fault is of the kind that every join has for some seconds.
func isOrdinary(fault api.Incident) bool {
	return fault.Reason == adjusting || fault.Reason == stillMeasuring
}

func (j *Judge) isNotable(incident api.Incident) bool {
	if isOrdinary(incident) {
		return incident.End.Sub(incident.Start) >= longestAdjustment
	}
	small := incident.Gap > 0 && incident.Gap <= 2*j.Totals.Tolerance
	return !small || incident.End.Sub(incident.Start) >= shortestSmallIncident
}

// closeIncidents ends those that have not gone on for a while, and returns the notable ones.
func (j *Judge) closeIncidents(now time.Time) (ended []api.Incident) {
	open := j.Open[:0]
	for _, incident := range j.Open {
		switch {
		case now.Sub(incident.End) < shortestBreak:
			open = append(open, incident)
		case j.isNotable(incident):
			list(&j.Totals, incident)
			ended = append(ended, incident)
		}
	}
	j.Open = open
	return ended
}

func list(v *api.Verdict, incident api.Incident) {
	if len(v.Incidents) == maxIncidents {
		v.Unlisted++
		return
	}
	v.Incidents = append(v.Incidents, incident)
}
