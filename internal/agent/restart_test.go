package agent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/rcon"
)

// wantSteady fails if ann's delay moves at any moment.
func (w *world) wantSteady(t *testing.T, during time.Duration) {
	t.Helper()
	const delay = 60 * ms
	for range during / (100 * ms) {
		w.with(func() {
			if w.delays[ann] != delay {
				t.Fatalf("the delays are %v, want %s", w.delays, delay)
			}
		})
		time.Sleep(100 * ms)
	}
}

func (w *world) reload(t *testing.T, key string, value any) api.Reloaded {
	t.Helper()
	w.settings[key] = value
	result, err := w.agent.Reload("")
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestARestartKeepsEveryDelay(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.start(t)
		w.wantSteady(t, time.Minute)
		w.with(func() { w.distances[bob] = 130 * ms })
		time.Sleep(30 * time.Second)
		w.want(t, api.OK, 120*ms)
	})
}

func TestInheritedDelaysEndWhenRconStaysSilent(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.with(func() { w.err = rcon.ErrMissed })
		w.start(t)
		w.wantSteady(t, 29*time.Second)
		time.Sleep(2500 * ms)
		w.want(t, api.Down, 0)
	})
}

func TestControlsAndLagsSurviveARestart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Lock, Target: 65})
		w.referee(t, api.MatchRequest{Action: api.Pause})
		for _, request := range []api.LagRequest{{Addr: ann, For: 5000}, {Addr: bob, For: 60000}} {
			request.Scope = onDuel
			request.Delay = 200
			w.setLag(t, request)
		}
		w.stop()
		w.lags = nil
		time.Sleep(10 * time.Second)
		w.start(t)

		status := w.agent.Status()
		if s := status.Servers[0]; !s.Paused || !s.Locked || s.Target != 65 {
			t.Fatalf("%+v", s)
		}
		if len(status.Lags) != 1 || status.Lags[0].Addr != bob || len(w.lags) != 1 {
			t.Fatalf("%+v, and the kernel has %v", status, w.lags)
		}
		w.referee(t, api.MatchRequest{Action: api.Resume})
		time.Sleep(time.Minute)
		w.want(t, api.OK, 55*ms)
		if len(w.agent.Status().Lags) > 0 {
			t.Error("the lag has outlived its time")
		}
	})
}

func TestADamagedStateIsPutAside(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		writeFile(t, w.statePath, "{")
		w.start(t)
		w.wantSteady(t, 10*time.Second)
		if kept, err := os.ReadFile(w.statePath + ".unread"); string(kept) != "{" {
			t.Errorf("got %q, %v", kept, err)
		}
	})
}

func TestACommandThatCannotBeSavedStandsAndIsSavedLater(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		dir := filepath.Dir(w.statePath)
		if err := os.Remove(dir); err != nil {
			t.Fatal(err)
		}
		w.referee(t, api.MatchRequest{Action: api.Pause})
		w.want(t, api.OK, 0)
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		time.Sleep(11 * time.Second)
		if _, err := os.Stat(w.statePath); err != nil {
			t.Error(err)
		}
	})
}

func TestAReloadKeepsDelaysAndControls(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Lock})
		if got := w.reload(t, "name", "duel"); got.Kept != 1 {
			t.Errorf("the same file: %+v", got)
		}
		if got := w.reload(t, "max_ping", "100ms"); got.Changed != 1 || !w.server().Locked {
			t.Errorf("a new max_ping: %+v", got)
		}
		w.wantSteady(t, time.Minute)

		w.reload(t, "max_added", "20ms")
		time.Sleep(3 * time.Second)
		w.want(t, api.OK, 20*ms)
		if got := w.reload(t, "max_ping", "50ms"); len(got.Warnings) != 1 || w.server().Locked {
			t.Errorf("max_ping below the lock: %+v", got)
		}
	})
}

func TestABadFileLeavesTheOldOneRunningAndSaysWhy(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.settings["max_ping"] = "fast"
		_, err := w.agent.Reload("")
		if !errors.As(err, new(api.BadRequest)) || !strings.Contains(w.agent.Status().ConfigError, "fast") {
			t.Fatalf("got %v and %+v", err, w.agent.Status())
		}
		w.wantSteady(t, 10*time.Second)
		w.reload(t, "max_ping", "150ms")
		if w.agent.Status().ConfigError != "" {
			t.Error("the error outlives its cause")
		}
	})
}

func TestAServersLagsFollowItsPortAndEndWithIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.setLag(t, api.LagRequest{Addr: ann, Scope: onDuel, Delay: 100})
		w.reload(t, "game_port", 28000)
		for lag := range w.lags {
			if lag.From.Port != 28000 {
				t.Errorf("%+v", lag)
			}
		}
		if got := w.reload(t, "name", "ffa"); got.Added != 1 || got.Removed != 1 || len(w.lags) != 0 {
			t.Errorf("got %+v, and the kernel has %v", got, w.lags)
		}
	})
}

func TestAnEngineThatBansGetsOneBadLoginUntilSomethingChanges(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		file := filepath.Join(t.TempDir(), "pass")
		wantLogins := func(after string, want int) {
			t.Helper()
			time.Sleep(time.Hour)
			w.with(func() {
				if len(w.requests) != want {
					t.Fatalf("%d logins after %s, want %d", len(w.requests), after, want)
				}
			})
			if s := w.server(); s.State != api.Refused || !strings.Contains(s.Error, "bans") {
				t.Fatalf("after %s: %+v", after, s)
			}
		}
		w.stop()
		writeFile(t, file, "wrong")
		w.settings = map[string]any{"game": "goldsrc", "rcon": "192.0.2.1", "password_file": file}
		w.err = rcon.ErrRefused
		w.requests = nil
		w.start(t)
		wantLogins("the start", 1)
		w.reload(t, "game", "cs16")
		wantLogins("a reload", 1)
		w.stop()
		w.start(t)
		wantLogins("a restart", 1)
		writeFile(t, file, "also wrong")
		wantLogins("a new password", 2)
		w.reload(t, "max_ping", 100)
		wantLogins("a new setting", 3)
	})
}
