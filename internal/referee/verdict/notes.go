package verdict

import (
	"fmt"
	"slices"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/referee/matchlog"
)

// A player can change their name without end, so each kind of note has a limit. A varying line's is the
// lower, which keeps room for the exempt clients.
const (
	maxNotes        = 32
	maxVaryingNotes = 16
)

// addNotes keeps what both sides should know of a sample, though it is no incident.
func (j *Judge) addNotes(s matchlog.Sample) {
	const (
		varying = "%s's line varied by itself, and was judged on its mean: that jitter is the line's own."
		shared  = "The exempt client %s got its packets without delay, at the address of the player %s."
		watches = "%s played, and then counted as a spectator."
	)
	j.noteLock(s)
	if s.Paused {
		return
	}
	exemptAt := map[string][]string{}
	for _, p := range s.Players {
		if p.Varying && Competes(p.Reason) {
			addNote(&j.Totals, fmt.Sprintf(varying, p.Name), maxVaryingNotes)
		}
		if j.Continuous && balancer.Reason(p.Reason) == balancer.Spectator && j.Played[slotOf(p)] {
			addNote(&j.Totals, fmt.Sprintf(watches, p.Name), maxVaryingNotes)
		}
		if balancer.Reason(p.Reason) == balancer.Exempt && p.Addr != "" && len(exemptAt[p.Addr]) < maxNotes {
			exemptAt[p.Addr] = append(exemptAt[p.Addr], p.Name)
		}
	}
	for _, p := range s.Players {
		for _, exempt := range exemptAt[p.Addr] {
			if Competes(p.Reason) && len(j.Totals.Notes) < maxNotes {
				addNote(&j.Totals, fmt.Sprintf(shared, exempt, p.Name), maxNotes)
			}
		}
	}
}

// noteLock tells of a lock that was moved or removed during a match.
func (j *Judge) noteLock(s matchlog.Sample) {
	const rounding = 0.1 // of a sample's figures
	switch {
	case !j.Continuous || j.Lock == 0:
	case !s.Locked:
		addNote(&j.Totals, fmt.Sprintf("The lock at %.1f ms was removed during the match.", j.Lock), maxNotes)
	case max(s.Target-j.Lock, j.Lock-s.Target) > rounding:
		note := fmt.Sprintf("The lock was moved from %.1f to %.1f ms during the match.", j.Lock, s.Target)
		addNote(&j.Totals, note, maxNotes)
	}
	if s.Locked {
		j.Lock = s.Target
	}
}

func addNote(v *api.Verdict, note string, limit int) {
	if len(v.Notes) < limit && !slices.Contains(v.Notes, note) {
		v.Notes = append(v.Notes, note)
	}
}
