package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/plain"
	"evenping/internal/referee/matchlog"
)

// Of returns the judgement in a server's status. A status without one is judged by itself, as outside a match.
func Of(server api.Server) api.Judgement {
	if server.Judgement != nil {
		return *server.Judgement
	}
	return NewJudge(DefaultTolerance, false).Judgement(matchlog.NewSample(server, nil))
}

// FaultOf returns the fault that names a player, or nil.
func FaultOf(judged api.Judgement, p api.Player) *api.Incident {
	for i, fault := range judged.Faults {
		if fault.Slot != nil && *fault.Slot == p.Slot && fault.Player == p.Name {
			return &judged.Faults[i]
		}
	}
	return nil
}

// Judgement says how a sample would count if it were added now. It changes nothing.
func (j *Judge) Judgement(s matchlog.Sample) api.Judgement {
	finding := j.assess(s)
	judged := api.Judgement{Tolerance: j.Totals.Tolerance, Faults: j.standing(finding, j.CountedTo)}
	judged.State, judged.Headline = headlineOf(s, finding, judged.Faults)

	s.Players = j.recall(s)
	sides := sidesOf(sortPlayers(s.Players).measured, s.Policy)
	judged.Teams = len(sides) > 0 && sides[0].team != ""
	if before, after, known := Spread(s); known {
		judged.BaseGap = new(tenths(before))
		judged.Gap = new(tenths(after))
	}
	return judged
}

// standing returns a finding's faults with their times, but not those of an ordinary join.
func (j *Judge) standing(finding Finding, now time.Time) (faults []api.Incident) {
	open := indexByKind(j.Open)
	for _, fault := range finding.Faults {
		fault.Start = now
		fault.End = now
		i, isOpen := open[kindOf(fault)]
		isIncident := isOpen && j.isNotable(j.Open[i])
		if isIncident || isOpen && !isOrdinary(j.Open[i]) {
			fault.Start = j.Open[i].Start
		}
		if isIncident || !isOrdinary(fault) {
			faults = append(faults, fault)
		}
	}
	return faults
}

func headlineOf(s matchlog.Sample, finding Finding, faults []api.Incident) (state, headline string) {
	hasFailed := func(fault api.Incident) bool {
		return slices.Contains([]string{string(balancer.NotApplied), api.NotDelayable, api.Unmeasured}, fault.Reason)
	}
	isCertain := func(fault api.Incident) bool { return fault.Reason != api.Uncertain }
	switch {
	case s.State == string(api.Starting):
		return api.IsUnknown, "Starting"
	case finding.Kind == Off:
		return api.IsApart, "Delays are off"
	case slices.ContainsFunc(faults, hasFailed):
		return api.IsApart, "Not equalized"
	case slices.ContainsFunc(faults, isCertain):
		return api.IsApart, "Not level"
	case s.State != string(api.OK):
		return api.IsUnknown, "The server does not answer"
	case finding.Kind == Loading:
		return api.IsUnknown, "Loading"
	case finding.Kind == Waiting:
		return api.IsUnknown, "Waiting for players"
	case finding.Kind == Measuring:
		return api.IsUnknown, "Measuring"
	case finding.Kind == NotLevel && len(faults) == 0:
		return api.IsUnknown, "Adjusting"
	case finding.Kind == NotLevel, finding.Unsure:
		return api.IsUnknown, "Not known to be level"
	}
	return api.IsLevel, "Level"
}

// Show gives a server's status the judgement of its sample, and takes out what would contradict that.
func (j *Judge) Show(server *api.Server, s matchlog.Sample) {
	judged := j.Judgement(s)
	server.Judgement = &judged
	for i, p := range server.Players {
		if p.Varying && isJudgedOnMean(s, p.Base, p.Recent, p.Stamped) {
			server.Players[i].Recent = nil
		}
		if balancer.Reason(p.Reason) == balancer.AboveTarget && !isAboveTarget(judged, server.Players[i]) {
			server.Players[i].Reason = string(balancer.Slowest)
			server.Players[i].Note = ""
			server.Players[i].Above = 0
		}
	}

	// A target that follows the players catches up by itself, and nobody has to act.
	targetIsSet := s.Locked || balancer.Policy(s.Policy) == balancer.Fixed
	if len(judged.Faults) == 0 || !targetIsSet && !j.Continuous {
		return
	}
	worst := slices.MaxFunc(judged.Faults, func(a, b api.Incident) int { return cmp.Compare(a.Gap, b.Gap) })
	if worst.Gap > 0 && j.isNotable(worst) {
		server.Warnings = slices.Insert(server.Warnings, 0, "the match is not level: "+describeAnonymously(worst, s))
	}
}

// isAboveTarget checks the balancer's word. That outlasts a recovery, and covers all the slow players of a team.
func isAboveTarget(judged api.Judgement, p api.Player) bool {
	if judged.Teams {
		return FaultOf(judged, p) != nil
	}
	own := cmp.Or(p.Recent, p.Base)
	return own != nil && *own-p.Target > min(judged.Tolerance, DefaultTolerance)
}

// Describe says who has a fault now, and is safe to show.
func Describe(fault api.Incident) string {
	if fault.Gap == 0 {
		return plain.Text(fmt.Sprintf("%s: %s", Who(fault), fault.Reason))
	}
	const format = "%s: %s, at %.1f ms, %.1f ms from the others"
	return plain.Text(fmt.Sprintf(format, Who(fault), fault.Reason, fault.RTT, fault.Gap))
}

func describeAnonymously(fault api.Incident, s matchlog.Sample) string {
	who := "the mean of team " + plain.Text(fault.Team)
	if fault.Team == "" && fault.Slot != nil {
		who = fmt.Sprint("slot ", *fault.Slot)
	}
	kind := "fixed"
	if s.Locked {
		kind = "locked"
	}
	isSet := s.Locked || balancer.Policy(s.Policy) == balancer.Fixed
	if isSet && (fault.Reason == aboveTarget || fault.Reason == teamAbove) {
		return fmt.Sprintf("%s is %.0f ms above the %s target of %.0f ms", who, fault.RTT-fault.Target, kind, fault.Target)
	}
	return fmt.Sprintf("%s is at %.0f ms, %.0f ms from the others", who, fault.RTT, fault.Gap)
}
