package agent

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

func (w *world) control(t *testing.T, request api.MatchRequest) []api.Match {
	t.Helper()
	matches, err := w.agent.referee.Control("alice", request)
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

func TestAControlWithoutAServerLeavesARunningMatchAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, twoServers)
		w.startMatch(t, api.StartMatchRequest{Server: "duel", Name: "final"})
		w.control(t, api.MatchRequest{Action: api.Pause, Server: "duel"})
		w.control(t, api.MatchRequest{Action: api.Resume})
		if !w.agent.Status().Servers[1].Paused {
			t.Error("the match was switched on")
		}
		w.control(t, api.MatchRequest{Action: api.Resume, Server: "duel"})

		for _, step := range []struct {
			request        api.MatchRequest
			paused, locked bool
		}{
			{api.MatchRequest{Action: api.Lock, Target: 90}, false, true},
			{api.MatchRequest{Action: api.Lock, Renew: true}, false, true},
			{api.MatchRequest{Action: api.Unlock}, false, false},
			{api.MatchRequest{Action: api.Pause}, true, false},
		} {
			result := w.control(t, step.request)
			servers := w.agent.Status().Servers
			if public := servers[0]; public.Paused != step.paused || public.Locked != step.locked {
				t.Errorf("%+v: %+v", step.request, public)
			}
			if duel := servers[1]; duel.Paused || !duel.Locked || duel.Target != 70 {
				t.Errorf("%+v: %+v", step.request, duel)
			}
			if result[0].SkippedFor != "" || result[1].SkippedFor != "final" || result[1].LockedAt != 70 {
				t.Errorf("%+v: %+v", step.request, result)
			}
		}

		commands := map[string]int{}
		for _, r := range w.records(t) {
			if c := r.Command; c != nil && c.By == "alice" && c.Action != matchlog.MatchStart {
				commands[c.Server]++
			}
		}
		if commands["public"] != 5 || commands["duel"] != 2 || commands[""] != 0 {
			t.Errorf("the log's commands by server are %v", commands)
		}
	})
}

func TestAControlWithoutAServerIsRefusedIfEachHasAMatch(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, twoServers)
		w.startMatch(t, api.StartMatchRequest{Server: "duel"})
		w.startMatch(t, api.StartMatchRequest{Server: "public"})
		_, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Pause})
		wantRefusal(t, err, "matches are running on duel, public: to change one, name it with --server")
	})
}

func TestTheOnlyServersMatchIsControlledWithOrWithoutItsName(t *testing.T) {
	for _, name := range []string{"", "duel"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.startMatch(t, api.StartMatchRequest{})
			w.control(t, api.MatchRequest{Action: api.Pause, Server: name})
			time.Sleep(20 * time.Second)
			w.want(t, api.OK, 0)
			if verdict := w.endMatch(t).Verdict; verdict.OffTime < 18_000 {
				t.Errorf("%+v", verdict)
			}
		})
	}
}

func TestAVerdictSaysWhatARefereeChangedDuringTheMatch(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, twoServers)
		w.startMatch(t, api.StartMatchRequest{Server: "duel"})
		w.control(t, api.MatchRequest{Action: api.Lock, Target: 90, Server: "duel"})
		time.Sleep(10 * time.Second)
		w.control(t, api.MatchRequest{Action: api.Unlock, Server: "duel"})
		time.Sleep(10 * time.Second)
		spectator := api.NameRequest{Server: "duel", Addr: bob, Identity: api.Identity{Name: "bob", Spectator: new(true)}}
		if _, err := w.agent.referee.Name("", spectator); err != nil {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Second)

		want := []string{
			"The lock was moved from 70.0 to 90.0 ms during the match.",
			"The lock at 90.0 ms was removed during the match.",
			"bob played, and then counted as a spectator.",
		}
		if diff := cmp.Diff(want, w.endMatch(t).Verdict.Notes); diff != "" {
			t.Error(diff)
		}
	})
}
