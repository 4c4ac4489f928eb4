package main

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"evenping/api"
	"evenping/internal/control"
	"evenping/internal/referee"
)

// controlledAgent answers a referee with fixed results.
type controlledAgent struct {
	control.Agent

	matches  []api.Match
	requests chan any
}

func (a controlledAgent) Control(_ referee.Caller, request api.MatchRequest) ([]api.Match, error) {
	a.requests <- request
	return a.matches, nil
}

func TestEachControlPrintsWhatItDidAndWhere(t *testing.T) {
	for _, test := range []struct {
		command string
		request api.MatchRequest
		matches []api.Match
		want    string
	}{
		{
			"lock 80", api.MatchRequest{Action: api.Lock, Target: 80},
			[]api.Match{{Server: "duel", LockedAt: 80, WasLockedAt: 72}, {Server: "public", LockedAt: 80}},
			"duel: equalizing, locked at 80.0 ms\n  replaced the lock at 72.0 ms\n" +
				"public: equalizing, locked at 80.0 ms\n  locked the target; to undo: evenping unlock --server public\n" +
				"This went to all 2 servers. To choose one, add --server NAME.\n",
		},
		{
			"lock", api.MatchRequest{Action: api.Lock},
			[]api.Match{{Server: "duel", LockedAt: 72, WasLockedAt: 72, PolicyTarget: 110}},
			"duel: equalizing, locked at 72.0 ms\n  no change: it was locked already. " +
				"To take the present target of 110.0 ms: evenping lock --renew --server duel\n",
		},
		{
			"lock --renew --server duel", api.MatchRequest{Action: api.Lock, Server: "duel", Renew: true},
			[]api.Match{{Server: "duel", LockedAt: 110, WasLockedAt: 72, Warning: "no teams"}},
			"duel: equalizing, locked at 110.0 ms\n  replaced the lock at 72.0 ms\n  warning: no teams\n",
		},
		{
			"off", api.MatchRequest{Action: api.Pause},
			[]api.Match{{Server: "duel", Paused: true}},
			"duel: paused, not locked\n  switched the delays off: everyone plays on at their own ping. " +
				"Tell the players, since announce is off\n",
		},
		{
			"unlock", api.MatchRequest{Action: api.Unlock},
			[]api.Match{{Server: "public"}, {Server: "duel", LockedAt: 72, WasLockedAt: 72, SkippedFor: "Final"}},
			"public: equalizing, not locked\n  no change: it was not locked\n" +
				"duel: equalizing, locked at 72.0 ms\n" +
				"  no change: the match \"Final\" is running. To change it, add --server duel\n",
		},
		{
			"on", api.MatchRequest{Action: api.Resume},
			[]api.Match{{Server: "duel"}},
			"duel: equalizing, not locked\n  no change: the delays were on already\n",
		},
	} {
		socket := filepath.Join(t.TempDir(), "sock")
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		agent := controlledAgent{matches: test.matches, requests: make(chan any, 1)}
		t.Cleanup(control.Serve(listener, agent))

		got := evenping(t.Context(), test.command+" --socket "+socket)
		if got.stdout != test.want {
			t.Fatalf("%s: got %+v, want\n%s", test.command, got, test.want)
		}
		if request := <-agent.requests; request != test.request {
			t.Errorf("%s: sent %+v", test.command, request)
		}
	}
}

func TestAMistypedAddressIsNotTakenForAName(t *testing.T) {
	for word, want := range map[string]string{
		"192.0.2.1":       "192.0.2.1:0 ",
		"[2001:db8::1]:5": "[2001:db8::1]:5 ",
		"ann":             "invalid AddrPort ann",
		"3":               "invalid AddrPort 3",
		"mr.x:1.0":        "invalid AddrPort mr.x:1.0",
		"[DE]ace":         "invalid AddrPort [DE]ace",
		"192.0.2":         "refused",
		"192.0.2.1:99999": "refused",
		"192.0.2.0/24":    "refused",
		"2001:db8:::1":    "refused",
		"":                "refused",
	} {
		addr, player, err := parsePlayer(word)
		got := fmt.Sprint(addr, " ", player)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
