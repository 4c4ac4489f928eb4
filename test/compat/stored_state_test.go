package compat

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/test/internal/rig"
)

func TestEverythingInAReleasedStateIsRestored(t *testing.T) {
	parallel(t)
	var saved struct {
		Lags    []lag
		Matches map[string]struct {
			TeamLocks map[string]float64 `json:"team_locks_ms"`
		}
	}
	text := released(t, "control.state.json")
	rig.Must(t, json.Unmarshal([]byte(text), &saved))
	teamLocks := saved.Matches["ctf"].TeamLocks
	if len(saved.Lags) != 4 || teamLocks["red"] == teamLocks["blue"] {
		t.Fatalf("the recorded state lacks lags, or a lock for each team: %s", text)
	}

	// The players' lines have changed since the lock. Without it, both teams would have a target of 15 ms.
	b := newBox(t, []time.Duration{15 * ms, 10 * ms, 10 * ms})
	writeFile(t, b.path("control.state.json"), text)
	restored := func(s status) []error {
		return []error{
			equal("the lock", s.server("duel").Locked, true),
			equal("the locked target", s.server("duel").Target, 95.5),
			equal("the team lock", s.server("ctf").Locked, true),
			equal("red's target", s.server("ctf").player(0).Target, teamLocks["red"]),
			equal("blue's target", s.server("ctf").player(1).Target, teamLocks["blue"]),
			equal("the pause", s.server("container").Paused, true),
			equal("the paused player", s.server("container").player(0).Reason, "paused"),
			equal("a server without a lock", s.server("league").Locked, false),
			equal("a server without a pause", s.server("duel").Paused, false),
			equal("the refused login over UDP", s.server("127.0.0.1:27015").State, "refused"),
			equal("the refused login over TCP", s.server("fortress").State, "refused"),
		}
	}

	// The second agent reads what the first has saved, so nothing may get lost when the file is written again.
	for range 2 {
		agent := b.startAgent()
		s := awaitStatus(t, agent, restored)
		if diff := cmp.Diff(saved.Lags, s.Lags); diff != "" {
			t.Errorf("the lags differ (-saved +restored):\n%s", diff)
		}
		wantRestoredDelays(b, teamLocks)
		agent.Command("resume --server quiet") // any command saves the state
		agent.Stop()

		for name, server := range b.banning {
			if logins := server.Record().Logins; logins > 0 {
				t.Fatalf("%s: the password that it had refused was sent %d times", name, logins)
			}
		}
	}
}

// wantRestoredDelays times real packets.
func wantRestoredDelays(b *box, teamLocks map[string]float64) {
	b.t.Helper()
	for _, want := range []struct {
		server string
		slot   int
		hold   time.Duration
	}{
		{"duel", 1, 25500 * time.Microsecond}, // from 70 ms to the locked target
		{"duel", 2, 25 * ms},                  // a lag on the client's port
		{"duel", 3, 15500 * time.Microsecond}, // a lag on the server's packets
		{"public", 1, 35 * ms},                // a lag on the local port
		{"ctf", 0, time.Duration(teamLocks["red"]-15) * ms},
		{"ctf", 1, time.Duration(teamLocks["blue"]-10) * ms},
		{"container", 0, 0}, // paused
	} {
		b.games[want.server].flows[want.slot].AwaitHold(want.hold, 4*ms, settleLimit)
	}
}
