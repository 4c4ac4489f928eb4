package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/matchlog"
)

func matchAt(hour int, id, name, server string) api.MatchRecord {
	start := time.Date(2026, 3, 7, hour, 0, 0, 0, time.UTC)
	return api.MatchRecord{
		ID: id, Name: name, Server: server, Start: start, End: start.Add(10 * time.Minute), Target: 72,
		Verdict: api.Verdict{Level: true, Share: 1, Tolerance: 5, PlayingTime: 600_000, LevelTime: 600_000},
	}
}

// marks are the log's lines for a match's start and end.
func marks(t *testing.T, ended api.MatchRecord) string {
	t.Helper()
	started := ended
	started.End = time.Time{}
	started.Verdict = api.Verdict{Tolerance: 5}
	var text strings.Builder
	for _, record := range []matchlog.Record{
		{Version: 1, Time: ended.Start, Command: &matchlog.CommandRecord{Action: matchlog.MatchStart, Match: &started}},
		{Version: 1, Time: ended.End, Command: &matchlog.CommandRecord{Action: matchlog.MatchEnd, Match: &ended}},
	} {
		if err := json.NewEncoder(&text).Encode(record); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}

// serveMatches stands in for an agent, and returns the flag that names its socket.
func serveMatches(t *testing.T, list api.MatchList) (socketFlag string) {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(list)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return " --socket " + socket
}

// The agent has forgotten the first two matches, as after a reboot, and the log's last lines are not written yet.
func TestMatchesAreFoundInTheAgentAndInAllPartsOfItsLog(t *testing.T) {
	log := writeTemp(t, marks(t, matchAt(19, "bb", "semi", "ctf")))
	if err := os.WriteFile(log+".2", []byte(marks(t, matchAt(18, "aa", "final", "duel"))), 0o600); err != nil {
		t.Fatal(err)
	}
	socket := serveMatches(t, api.MatchList{Log: log, Matches: []api.MatchRecord{matchAt(20, "cc", "final", "duel")}})

	listed := evenping(t.Context(), "match list"+socket).stdout
	if ids := submatches(`(?m)^(\w\w) .* 10m0s +72.0 +100% +Level$`, listed); fmt.Sprint(ids) != "[aa bb cc]" {
		t.Errorf("the list is:\n%s", listed)
	}
	for args, id := range map[string]string{
		"": "cc", "--server ctf": "bb", "--match final": "cc", "--match aa": "aa", log + ".2 --match final": "aa",
	} {
		got := evenping(t.Context(), "report --json "+args+socket)
		if !strings.HasPrefix(got.stdout, `{"matches":[{"id":"`+id+`"`) || !strings.Contains(got.stdout, `"level":true`) {
			t.Errorf("report %s: %+v", args, got)
		}
	}
	if got := evenping(t.Context(), "report"+socket); !strings.Contains(got.stdout, "<title>Match report, final") {
		t.Errorf("%+v", got)
	}
	wantKept(t, "-o "+log+socket, log, marks(t, matchAt(19, "bb", "semi", "ctf")), "is a match log")
}

func TestMistakesAboutMatchesSayWhatToDo(t *testing.T) {
	socket := serveMatches(t, api.MatchList{})
	for line, want := range map[string]result{
		"report":                             {code: 2, stderr: "there is no match yet"},
		"report --match final":               {code: 2, stderr: `no match has the name or ID "final"`},
		"report --server ctf":                {code: 2, stderr: `there is no match on "ctf"`},
		"report --match x --from 2026-03-07": {code: 2, stderr: "but not both"},
		"report --from 2026-03-07":           {code: 1, stderr: "the agent has no match log"},
		"report --tolerance 0":               {code: 2, stderr: "--tolerance: the tolerance must be between"},
		"match start --tolerance fine":       {code: 2, stderr: "--tolerance"},
		"match start a b":                    {code: 2, stderr: "at most 1 arg"},
		"match list main.go":                 {code: 1, stderr: "main.go: this is not an evenping match log"},
		"match fly":                          {code: 2, stderr: `unknown command "fly"`},
	} {
		if got := evenping(t.Context(), line+socket); got.code != want.code || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}
