package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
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
		"": "cc", "--server ctf": "bb", "--match cc": "cc", "--match aa": "aa", log + ".2 --match final": "aa",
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

func TestReportTakesTheMatchThatEndedLastAndNeverGuesses(t *testing.T) {
	long := matchAt(18, "aa", "Final", "duel")
	long.End = long.Start.Add(3 * time.Hour)
	running := matchAt(22, "cc", "aa", "ffa")
	running.End = time.Time{}
	socket := serveMatches(t, api.MatchList{Matches: []api.MatchRecord{long, matchAt(19, "bb", "Final", "ctf"), running}})
	for args, want := range map[string]struct {
		code int
		says string
	}{
		"":                           {0, `This is the match aa: "Final" on duel, ended 2026-03-0`},
		"--match aa":                 {0, "the match aa:"},
		"--match cc":                 {0, "the match cc: .* running since"},
		"--match Final --server ctf": {0, "the match bb:"},
		"--match Final":              {2, `2 matches fit.*\n.* aa: .* on duel.*\n.* bb: .* on ctf`},
		"--server ffa":               {2, `no match has ended yet.*\n.* cc: `},
	} {
		got := evenping(t.Context(), "report "+args+socket)
		says := regexp.MustCompile(want.says).MatchString(got.stderr)
		if got.code != want.code || !says || (got.stdout == "") != (want.code != 0) {
			t.Errorf("report %s: %+v", args, got)
		}
	}
}

func TestAMatchThatTheAgentHasLostEndsWithItsLastSample(t *testing.T) {
	lost := matchAt(19, "aa", "final", "duel")
	text, _, _ := strings.Cut(marks(t, lost), "\n")
	const player = `{"slot":%d,"addr":"192.0.2.7","base_ms":72,"reason":"equalized"}`
	for second := range 31 {
		text += fmt.Sprintf("\n"+`{"v":1,"time":"2026-03-07T19:00:%02dZ","sample":{"server":"duel","state":"ok",`+
			`"match":"final","target_ms":72,"players":[`+player+","+player+"]}}", second, 0, 1)
	}
	log := writeTemp(t, text+"\n")
	socket := serveMatches(t, api.MatchList{Log: log})
	for line, want := range map[string]string{
		"match list" + socket:         "30s, cut short +72.0 +100%",
		"match list " + log:           "not ended", // the log alone cannot tell
		"report" + socket:             "The match was cut short",
		"report --json" + socket:      `"end":"2026-03-07T19:00:30Z","cut":true`,
		"report --addresses" + socket: "192.0.2.7",
	} {
		if got := evenping(t.Context(), line); !regexp.MustCompile(want).MatchString(got.stdout) {
			t.Errorf("%s: no %q in %+v", line, want, got)
		}
	}
}
