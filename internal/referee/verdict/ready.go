package verdict

import (
	"fmt"

	"evenping/api"
	"evenping/internal/plain"
	"evenping/internal/referee/matchlog"
)

// WhyNotReady lists what speaks against starting a match now. It is empty if all players are measured and level.
func WhyNotReady(s matchlog.Sample, tolerance api.Millis) []string {
	switch {
	case s.State != string(api.OK):
		return []string{"the server is " + s.State}
	case s.Paused:
		return []string{"its delays are off (`evenping on` brings them back)"}
	}

	var problems []string
	for _, p := range s.Players {
		name := plain.Text(p.Name)
		switch {
		case !Competes(p.Reason):
		case IsFailure(p.Reason), p.Reason == api.FewerPackets:
			problems = append(problems, fmt.Sprintf("%s is %s (see `evenping status`)", name, p.Reason))
		case p.Loading:
			problems = append(problems, name+" is still loading")
		case p.Base == nil, isMeasuring(p):
			problems = append(problems, name+" is not measured yet")
		}
	}
	if problems != nil {
		return problems
	}

	finding := NewJudge(tolerance, false).assess(s)
	if finding.Kind == Waiting {
		return []string{"there are not two players or teams to compare"}
	}
	for _, fault := range finding.Faults {
		if fault.Reason == api.Uncertain {
			continue // waiting would not help, so it is only a warning
		}
		problems = append(problems, fmt.Sprintf("%s is at %.1f ms, and the target is %.1f ms (%s)",
			Who(fault), fault.RTT, fault.Target, fault.Reason))
	}
	return problems
}
