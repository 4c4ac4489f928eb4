package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/view/report"
)

func (w *world) startMatch(t *testing.T, request api.StartMatchRequest) api.StartedMatch {
	t.Helper()
	started, err := w.agent.referee.StartMatch("alice", request)
	if err != nil {
		t.Fatal(err)
	}
	return started
}

func (w *world) endMatch(t *testing.T) api.MatchRecord {
	t.Helper()
	match, err := w.agent.referee.EndMatch("alice", api.EndMatchRequest{})
	if err != nil {
		t.Fatal(err)
	}
	return match
}

// slowBob lengthens the slowest line by 40 ms for a time, and waits 30 s more.
func (w *world) slowBob(lasts time.Duration) {
	w.with(func() { w.distances[bob] += 40 * ms })
	time.Sleep(lasts)
	w.with(func() { w.distances[bob] -= 40 * ms })
	time.Sleep(30 * time.Second)
}

func TestAMatchLocksJudgesPublishesAndUnlocks(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		events, err := w.agent.Subscribe()
		if err != nil {
			t.Fatal(err)
		}
		started := w.startMatch(t, api.StartMatchRequest{Name: "final"})
		if len(started.Warnings) != 1 || !strings.Contains(started.Warnings[0], "the match log is off") {
			t.Errorf("the warnings are %q", started.Warnings)
		}
		w.slowBob(30 * time.Second)
		if s := w.server(); s.Match != "final" || !s.Locked || s.Target != 70 || started.Target != 70 {
			t.Errorf("%+v", s)
		}

		match := w.endMatch(t)
		v := match.Verdict
		if len(v.Incidents) != 1 || v.Level || v.PlayingTime != 60_000 || v.Share < 0.4 || v.Share > 0.6 {
			t.Fatalf("%+v", v)
		}
		if i := v.Incidents[0]; *i.Slot != 1 || i.Gap != 40 || i.Reason != "above_target" {
			t.Errorf("%+v", i)
		}
		if s := w.server(); s.Match != "" || s.Locked {
			t.Errorf("%+v", s)
		}

		published, _ := events.Wait(t.Context())
		published = slices.DeleteFunc(published, func(e api.Event) bool { return e.Match != "final" })
		var kinds []api.EventKind
		for _, e := range published {
			kinds = append(kinds, e.Kind)
		}
		want := []api.EventKind{api.EventMatchStart, api.EventIncidentStart, api.EventIncidentEnd, api.EventMatchEnd}
		if !slices.Equal(kinds, want) || !cmp.Equal(*published[2].Incident, v.Incidents[0]) || published[3].Verdict.Level {
			t.Errorf("%+v", published)
		}

		time.Sleep(6 * time.Second)
		for _, text := range []string{"say evenping: match started", "say evenping: match ended"} {
			w.with(func() {
				if !slices.ContainsFunc(w.requests, func(r request) bool { return strings.HasPrefix(r.text, text) }) {
					t.Errorf("no request is %q", text)
				}
			})
		}
	})
}

func TestAMatchKeepsALockThatIsInForce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		if _, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Lock, Target: 90}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Second)
		started := w.startMatch(t, api.StartMatchRequest{})
		warned := strings.Contains(fmt.Sprint(started.Warnings), "locked at 90.0 ms before, and stays there")
		if started.Target != 90 || started.Name != started.ID || !warned {
			t.Errorf("%+v", started)
		}
	})
}

func TestATeamMatchDoesNotStartWithoutTeams(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.settings["policy"] = "teams"
		if _, err := w.agent.Reload(""); err != nil {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Second)
		_, err := w.agent.referee.StartMatch("", api.StartMatchRequest{})
		if !strings.Contains(fmt.Sprint(err), "no player has a team") {
			t.Error(err)
		}
	})
}

func TestABadStartOrEndChangesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		wantRefused := func(err error, why string, bad bool) {
			t.Helper()
			if !strings.Contains(fmt.Sprint(err), why) || errors.As(err, new(api.BadRequest)) != bad {
				t.Errorf("got %v, want %s", err, why)
			}
		}
		for why, request := range map[string]api.StartMatchRequest{
			"no server is named":    {Server: "ctf"},
			"at most 80 characters": {Name: strings.Repeat("é", 81)},
			"cannot be printed":     {Name: "a\x1b[2J"},
			"between 0.1ms and 1s":  {Tolerance: -1},
		} {
			_, err := w.agent.referee.StartMatch("", request)
			wantRefused(err, why, true)
		}
		_, err := w.agent.referee.EndMatch("", api.EndMatchRequest{})
		wantRefused(err, "no match is running", true)

		w.with(func() { w.unheld = true })
		time.Sleep(10 * time.Second)
		_, err = w.agent.referee.StartMatch("", api.StartMatchRequest{})
		wantRefused(err, "duel is not ready: p is not_applied", false)
		if w.server().Locked || len(w.agent.referee.Matches().Matches) > 0 {
			t.Error("a refused start has locked the target, or made a match")
		}

		if forced := w.startMatch(t, api.StartMatchRequest{Name: "x", Force: true}); len(forced.Warnings) != 2 {
			t.Errorf("the warnings are %q", forced.Warnings)
		}
		_, err = w.agent.referee.StartMatch("", api.StartMatchRequest{Force: true})
		wantRefused(err, `the match "x" is running on duel`, true)
	})
}

func TestAMatchNeedsItsServersNameAndEndsWithIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const server = "[[server]]\nname = %q\ngame = 'quake3e'\nrcon = '192.0.2.1:%d'\n"
		public := fmt.Sprintf(server, "public", 27961)
		reload := func(text string) {
			t.Helper()
			w.configPath = filepath.Join(t.TempDir(), "evenping.toml")
			err := os.WriteFile(w.configPath, []byte(text), 0o600)
			if _, reloadErr := w.agent.Reload(""); err != nil || reloadErr != nil {
				t.Fatal(err, reloadErr)
			}
			time.Sleep(20 * time.Second)
		}
		reload(public + fmt.Sprintf(server, "duel", 27960))
		if _, err := w.agent.referee.StartMatch("", api.StartMatchRequest{}); !strings.Contains(fmt.Sprint(err), "--server") {
			t.Errorf("without a server's name: %v", err)
		}
		w.startMatch(t, api.StartMatchRequest{Server: "duel", Name: "final"})
		reload(public + fmt.Sprintf(server, "duel", 27960) + "max_ping = '140ms'")
		if s := w.agent.Status().Servers; s[0].Locked || s[1].Match != "final" || !s[1].Locked {
			t.Errorf("after a change of settings: %+v", s)
		}
		reload(public)
		if m := w.agent.referee.Matches().Matches; len(m) != 1 || m[0].End.IsZero() {
			t.Errorf("without its server: %+v", m)
		}
	})
}

func TestMatchesSurviveARestartAndAStopIsAnIncident(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startMatch(t, api.StartMatchRequest{Name: "first"})
		first := w.endMatch(t)
		w.startMatch(t, api.StartMatchRequest{Name: "second", Tolerance: 8})
		w.slowBob(30 * time.Second)

		w.stop()
		w.start(t)
		time.Sleep(30 * time.Second)
		if v := w.agent.referee.Matches().Matches[1].Verdict; len(v.Incidents) != 1 || v.PlayingTime < 80_000 {
			t.Errorf("after a restart that kept the delays: %+v", v)
		}

		w.stop()
		w.with(func() { clear(w.delays) })
		time.Sleep(time.Minute)
		w.start(t)
		time.Sleep(30 * time.Second)
		second := w.endMatch(t)
		away := second.Verdict.Incidents[1]
		if away.Reason != "agent_away" || (away.End.Sub(away.Start)-time.Minute).Abs() > 3*time.Second {
			t.Errorf("after a stop: %+v", second.Verdict)
		}
		if diff := cmp.Diff([]api.MatchRecord{first, second}, w.agent.referee.Matches().Matches); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTheLogOfAMatchIsJudgedAsTheAgentJudgedIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		path := filepath.Join(t.TempDir(), "match.jsonl")
		log, err := matchlog.Open(matchlog.Options{Path: path, MaxSize: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		w.stop()
		w.matchLog = log
		w.start(t)
		time.Sleep(20*time.Second + 500*ms)

		if started := w.startMatch(t, api.StartMatchRequest{}); len(started.Warnings) > 0 {
			t.Errorf("the warnings are %q", started.Warnings)
		}
		w.slowBob(30 * time.Second)
		match := w.endMatch(t)
		log.Close()

		// Another tolerance has the samples judged again.
		again, err := report.Read(t.Context(), []string{path}, report.Filter{Tolerance: 5.1})
		match.Verdict.Tolerance = 5.1
		near := cmp.Comparer(func(a, b float64) bool { return max(a-b, b-a) < 0.02 })
		nearMillis := cmp.Comparer(func(a, b api.Millis) bool { return a == b || min(a, b) > 9000 && max(a-b, b-a) <= 1000 })
		if diff := cmp.Diff([]api.MatchRecord{match}, again.Matches, near, nearMillis); diff != "" || err != nil {
			t.Error(err, diff)
		}
	})
}
