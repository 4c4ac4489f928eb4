package report

import (
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

func withReason(p matchlog.Player, reason string) matchlog.Player {
	p.Reason = reason
	return p
}

var (
	nearAnn = equalized(0, "ann", 12, 60)
	farBob  = equalized(1, "bob", 72, 0)
	caster  = withReason(equalized(2, "cho", 129, 0), "exempt")
)

// samples has one for each second. The function changes each.
func samples(from, to int, change func(*matchlog.Sample), players ...matchlog.Player) (records []matchlog.Record) {
	for second := from; second < to; second++ {
		r := sample(second, players...)
		r.Sample.Target = 72
		change(r.Sample)
		records = append(records, r)
	}
	return records
}

func command(second int, c matchlog.CommandRecord) matchlog.Record {
	return matchlog.Record{Time: at(second), Command: &c}
}

// final has a warm-up that is not level, and then a match of 100 s: bob is slow for
// 10 s of it, the delays are off for 15 s, and a map loads for 5 s.
func final() (records []matchlog.Record, ended api.MatchRecord) {
	started := api.MatchRecord{ID: "0a1b2c3d", Name: "final", Server: "duel", Start: at(50), Target: 72}
	started.Verdict.Tolerance = 5
	ended = started
	ended.End = at(150)
	ended.Verdict = api.Verdict{Tolerance: 5, Share: 0.9, PlayingTime: 80_000, LevelTime: 72_000}

	on := func(level string, paused bool) func(*matchlog.Sample) {
		return func(s *matchlog.Sample) {
			s.Match = "final"
			s.Locked = true
			s.Map = level
			s.Paused = paused
		}
	}
	loadingAnn := equalized(0, "ann", 12, 0)
	loadingAnn.Loading = true
	add := func(more ...matchlog.Record) { records = append(records, more...) }
	add(samples(0, 50, func(*matchlog.Sample) {}, equalized(0, "ann", 12, 0), farBob)...)
	add(command(50, matchlog.CommandRecord{Action: matchlog.MatchStart, Server: "duel", Value: 72, Match: &started}))
	add(samples(50, 70, on("dm1", false), nearAnn, farBob, caster)...)
	add(samples(70, 80, on("dm1", false), nearAnn, equalized(1, "bob", 114, 0), caster)...)
	add(samples(80, 95, on("dm1", true), equalized(0, "ann", 12, 0), farBob, caster)...)
	add(samples(95, 100, on("dm2", false), loadingAnn, farBob, caster)...)
	add(samples(100, 150, on("dm2", false), nearAnn, farBob, caster)...)
	add(command(150, matchlog.CommandRecord{Action: matchlog.MatchEnd, Server: "duel", Match: &ended}))
	add(samples(150, 200, func(*matchlog.Sample) {}, equalized(0, "ann", 12, 0), farBob)...)
	return records, ended
}

func TestAMatchsPageOpensWithItsVerdictAndCoversOnlyItsTime(t *testing.T) {
	records, match := final()
	match.End = time.Time{} // as the agent lists one that is running
	page := render(t, Filter{Match: &match}, save(t, records[:151]...))
	first, _, _ := strings.Cut(page, "</article>")
	wantText(t, first, "final On duel , locked at 72.0 ms. The match has not ended.", "1 incident 87.5% of the time level",
		"within 5 ms of each other for 87.5% of the playing time (1m10s of 1m20s)",
		"bob at 19:01:10 for 10s, up to 42.0 ms apart, at 114.0 ms against a target of 72.0 ms: their own ping was above",
		"Not counted: 15s with the delays off, 5s while players were loading.", "!cho", "!Interventions")
	wantText(t, page, "Resulting spread, median 0.0 ms", "bob was above the locked target for 10s, by up to 42.0 ms",
		"19:00:50 Started the match, and locked the target: 72 ms", "19:01:35 The map changed from dm1 to dm2",
		"ann ip-0 1m40s 12.0 60.0 72.0 72.0–72.0", "Not in the match: cho (exempt)", "!cho ip-2", "!since earlier")
}

func TestTheAgentsVerdictStandsUnlessAnotherIsAskedFor(t *testing.T) {
	records, match := final()
	whole := save(t, records...)
	const agents = "for 90% of the playing time"
	wantText(t, render(t, Filter{}, whole), agents, "!No match was started")
	wantText(t, render(t, Filter{Match: &match}, whole), agents, "Ended the match", "ann ip-0 1m40s")
	wantText(t, render(t, Filter{Match: &match}), agents, "There is only the verdict")
	wantText(t, render(t, Filter{}, save(t, records[120:]...)), agents, "!has not ended")
	wantText(t, render(t, Filter{Match: &match, Tolerance: 50}, whole),
		"Not judged: the delays were off for 15s of 1m40s", "!of the time level", "within 50 ms")
	wantText(t, render(t, Filter{From: at(100)}, whole), "100% of the playing time (50s of 50s)")
	wantText(t, render(t, Filter{To: at(49)}, whole), "No match was started", "0% of the playing time (0s of 50s)")
}

// The lines' medians would fall on different targets: bob was there for less of the first.
func TestPlayersWhoWereLevelReadTheSameThoughTheTargetChanged(t *testing.T) {
	raised := func(s *matchlog.Sample) { s.Target = 114 }
	records := samples(0, 20, raised, equalized(0, "ann", 12, 102))
	records = append(records, samples(20, 50, raised, equalized(0, "ann", 12, 102), equalized(1, "bob", 72, 42))...)
	records = append(records, command(50, matchlog.CommandRecord{Action: "lock"}))
	records = append(records, samples(50, 90, func(s *matchlog.Sample) { s.Locked = true }, nearAnn, farBob)...)
	records = append(records, samples(90, 95, func(*matchlog.Sample) {}, equalized(2, "cho", 72, 0))...)
	wantText(t, render(t, Filter{}, save(t, records...)), "✓ Level", "at the usual target of 114.0 ms",
		"ann ip-0 1m30s 12.0 102.0 114.0 72.0–114.0", "bob ip-1 1m10s 72.0 42.0 114.0 72.0–114.0",
		"cho ip-2 5s 72.0 0.0 72.0 at a target of 72.0", "Locked the target: 72 ms")
}

func TestEqualTeamsHaveNoSpread(t *testing.T) {
	players := []matchlog.Player{equalized(0, "ann", 42, 0), equalized(1, "bob", 102, 0), equalized(2, "cho", 12, 60)}
	for i, team := range []string{"red", "red", "blue"} {
		players[i].Team = team
	}
	log := save(t, samples(0, 10, func(s *matchlog.Sample) { s.Policy = "teams" }, players...)...)
	wantText(t, render(t, Filter{}, log), "✓ Level", "The teams' mean pings were within 5 ms",
		"Base spread, median 60.0 ms Resulting spread, median 0.0 ms", "The highest mean round trip of a team")
}

func TestAVerdictInALogIsOnlyText(t *testing.T) {
	const evil = `</title><script src=//x>"'` + "\u202e\x1b"
	match := api.MatchRecord{ID: evil, Name: evil, Server: evil, Start: at(0), End: at(9)}
	match.Verdict.Incidents = []api.Incident{{Slot: new(1), Player: evil, Team: evil, Why: evil, Start: at(1), End: at(2)}}
	page := render(t, Filter{Match: &match})
	if strings.Contains(page, "<script") || strings.ContainsAny(page, "\u202e\x1b") {
		t.Error(page)
	}
	wantText(t, page, `through </title><script src=//x>"'??`)
}

func TestTheRowOfAPlayerWhoIsExemptedInAMatchCoversThatTimeToo(t *testing.T) {
	inMatch := func(s *matchlog.Sample) { s.Match = "final" }
	records := samples(0, 5, inMatch, nearAnn, farBob)
	records = append(records, samples(5, 25, inMatch, withReason(equalized(0, "ann", 12, 0), "exempt"), farBob)...)
	wantText(t, render(t, Filter{}, save(t, records...)), "1 incident 20% of the time level",
		"they were exempted from the delays during the match", "25s 12.0 0.0 12.0 12.0–72.0")
}
