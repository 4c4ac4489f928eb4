package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"evenping/internal/config"
	"evenping/test/standin"
)

func TestPlayersReadsEverySample(t *testing.T) {
	paths, err := filepath.Glob("../../rcon/testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, path := range paths {
		game, _, _ := strings.Cut(filepath.Base(path), "-")
		want, err := os.ReadFile(strings.TrimSuffix(path, "txt") + "want")
		if err != nil {
			t.Fatal(err)
		}
		got := evenping(t.Context(), "players --json --game "+game+" --from "+path)
		var l listing
		err = json.Unmarshal([]byte(got.stdout), &l)
		var lines strings.Builder
		for _, p := range l.Players {
			fmt.Fprintln(&lines, p.Addr, p.Ping)
		}
		if err != nil || got.code != 0 || lines.String() != string(want) {
			t.Errorf("%s: got %+v, want\n%s", path, got, want)
		}
	}
}

func TestPlayersReadsAPasteWithoutItsLastLineAndWarns(t *testing.T) {
	const paste = "../../rcon/testdata/unterminated/quake3-paste-no-blank-line"
	want, err := os.ReadFile(paste + ".want")
	if err != nil {
		t.Fatal(err)
	}
	got := evenping(t.Context(), "players --json --game quake3 --from "+paste+".txt")
	players := strings.Count(got.stdout, "ping_ms")
	if got.code != 0 || players != strings.Count(string(want), "\n") || !strings.Contains(got.stderr, "may be missing") {
		t.Errorf("got %+v, want a warning and\n%s", got, want)
	}
}

func TestPlayersShowsSpectatorsAndWhatItSkips(t *testing.T) {
	for flags, want := range map[string]string{
		"--game qw --from ../../rcon/testdata/quakeworld-mvdsv.txt":        "203.0.113.66 (spectator)",
		"--game qw --from ../../rcon/testdata/quakeworld-mvdsv.txt --json": `"ping_ms":52,"spectator":true}`,
		"--game tf2 --from ../../rcon/testdata/source-tf2-fakeip.txt":      "Skipped: 1 relayed",
		"--game minecraft --rcon 127.0.0.1:1":                              "tcp has no rcon",
	} {
		if got := evenping(t.Context(), "players "+flags); !strings.Contains(got.stdout+got.stderr, want) {
			t.Errorf("%s: got %+v, want %q", flags, got, want)
		}
	}
}

func TestPlayersCostsAtMostOneBadLogin(t *testing.T) {
	t.Setenv(config.PasswordVariable, "wrong")
	for _, name := range []string{"hlds", "tf2", "cs2"} {
		engine := standin.Named(name)
		server, addr := standin.Start(t, engine, "right")
		got := evenping(t.Context(), "players --game "+engine.Game+" --rcon "+addr)
		if got.code != 1 || !strings.Contains(got.stderr, "refused") || server.Record().BadLogins != 1 {
			t.Errorf("%s: got %+v, and the server saw %+v", name, got, server.Record())
		}
	}

	// A server may count a login and hang up without a verdict.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var logins atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			logins.Add(1)
			conn.Close()
		}
	}()
	got := evenping(t.Context(), "players --game source --rcon "+listener.Addr().String())
	if got.code != 1 || logins.Load() != 1 {
		t.Errorf("got %+v after %d logins", got, logins.Load())
	}
}
