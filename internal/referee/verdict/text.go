package verdict

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"evenping/api"
	"evenping/internal/plain"
)

// Headline is the verdict in a few words, such as "Level" or "2 incidents".
func Headline(v api.Verdict) string {
	incidents := len(v.Incidents) + v.Unlisted
	switch {
	case v.PlayingTime == 0 && v.OffTime == 0:
		return "No playing time"
	case incidents == 0 && !v.Level && wasMostlyApart(v):
		return "Not level: no incident, but apart for most of the time"
	case incidents == 0 && (!v.Level || v.UnsureTime > v.LevelTime/2):
		return "Not judged: " + cmp.Or(shortfall(v, true), "too little was measured")
	case incidents == 0:
		return "Level"
	case incidents == 1:
		return "1 incident"
	}
	return fmt.Sprint(incidents, " incidents")
}

// wasMostlyApart can hold without an incident: in a short match with a long rise, or by many small differences.
func wasMostlyApart(v api.Verdict) bool { return v.LevelTime < v.PlayingTime/2 }

// shortfall says why a verdict covers too little to be Level, or is empty.
// Outside a match, nobody is expected to play all the time.
func shortfall(v api.Verdict, isMatch bool) string {
	unseen := v.OffTime + v.LoadingTime + v.WaitingTime
	of := func(part api.Millis) string {
		return Length(part.Duration()) + " of " + Length((v.PlayingTime + unseen).Duration())
	}
	switch {
	case v.OffTime > mostOff*(v.PlayingTime+v.OffTime):
		return "the delays were off for " + of(v.OffTime)
	case v.UnsureTime > v.LevelTime/2:
		return "a ping was known only roughly for " + of(v.UnsureTime)
	case isMatch && unseen > v.PlayingTime:
		return "the players could be compared for only " + of(v.PlayingTime)
	}
	return ""
}

// Share is the figure beside a headline. It is empty where too little was judged for it to mean anything.
func Share(v api.Verdict) string {
	if !v.Level && len(v.Incidents) == 0 && !wasMostlyApart(v) {
		return ""
	}
	return Percent(v)
}

// Percent rounds down, so that 100% means all.
func Percent(v api.Verdict) string {
	const roundingError = 1e-9
	return fmt.Sprintf("%g%%", math.Floor(v.Share*1000+roundingError)/10)
}

// Summary says for how long the match was level.
func Summary(v api.Verdict) string {
	if v.PlayingTime == 0 && v.OffTime > 0 {
		return "The players were never compared with the delays on."
	}
	if v.PlayingTime == 0 {
		return "There were never two measured players or teams to compare."
	}
	who := "players"
	if v.Teams {
		who = "teams' mean pings"
	}
	text := fmt.Sprintf("The %s were within %g ms of each other for %s of the playing time (%s of %s).",
		who, v.Tolerance, Percent(v), Length(v.LevelTime.Duration()), Length(v.PlayingTime.Duration()))
	if v.UnsureTime > 0 {
		text += fmt.Sprintf(" That is not certain for %s, in which a ping could not be measured so exactly.",
			Length(v.UnsureTime.Duration()))
	}
	for _, note := range v.Notes {
		text += " " + plain.Text(note)
	}
	return text
}

// NotCounted names the time that is no playing time, or is empty.
func NotCounted(v api.Verdict) string {
	var parts []string
	add := func(length api.Millis, what string) {
		if length > 0 {
			parts = append(parts, Length(length.Duration())+" "+what)
		}
	}
	add(v.OffTime, "with the delays off")
	add(v.LoadingTime, "while players were loading")
	add(v.WaitingTime, "while players were missing or being measured")
	if parts == nil {
		return ""
	}
	return "Not counted: " + strings.Join(parts, ", ") + "."
}

// Length is to the second, but never 0s for a time that has passed.
func Length(d time.Duration) string {
	if d > 0 {
		d = max(d, time.Second)
	}
	return d.Round(time.Second).String()
}

// Who names the subject of an incident, and is safe to show.
func Who(i api.Incident) string {
	switch {
	case i.Team != "" && i.Slot != nil:
		return plain.Text(fmt.Sprintf("team %s, through %s", i.Team, i.Player))
	case i.Team != "":
		return plain.Text("team " + i.Team)
	case i.Slot == nil:
		return "everyone"
	case i.Player == "":
		return fmt.Sprint("slot ", *i.Slot)
	}
	return plain.Text(i.Player)
}

// What says how far an incident went and why, and is safe to show.
func What(i api.Incident) string {
	if i.Gap == 0 {
		return plain.Text("not known to be level: " + i.Why)
	}
	return plain.Text(fmt.Sprintf("up to %.1f ms apart, at %.1f ms against a target of %.1f ms: %s",
		i.Gap, i.RTT, i.Target, i.Why))
}
