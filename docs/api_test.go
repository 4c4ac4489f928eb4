package docs

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenping/api"
)

func TestTheExampleStatusHasExactlyTheFieldsOfTheAPI(t *testing.T) {
	example := codeBlock(t, "json")
	var status api.Status
	must(t, json.Unmarshal([]byte(example), &status))
	encoded, err := json.Marshal(status)
	must(t, err)
	if want := strings.Join(strings.Fields(example), ""); string(encoded) != want {
		t.Errorf("api.Status gives\n%s\nand api.md has\n%s", encoded, want)
	}
}

// The bot is a module of its own, built with the page's own commands.
func TestTheExampleBotBuildsAndLocks(t *testing.T) {
	dir := t.TempDir()
	repository, err := filepath.Abs("..")
	must(t, err)
	must(t, os.Symlink(repository, filepath.Join(dir, "evenping")))
	bot := filepath.Join(dir, "bot")
	must(t, os.Mkdir(bot, 0o755))
	must(t, os.WriteFile(filepath.Join(bot, "main.go"), []byte(codeBlock(t, "go")), 0o644))
	run(t, bot, "sh", "-ec", codeBlock(t, "sh"))

	socket := filepath.Join(dir, "sock")
	serveMockAgent(t, socket, codeBlock(t, "json"))
	if out := run(t, bot, "./bot", "-socket", socket); out != "duel is locked at 73.0 ms\n" {
		t.Errorf("the bot printed %q", out)
	}
}

// serveMockAgent answers with a fixed status, and accepts only a lock of the server "duel".
func serveMockAgent(t *testing.T, socket, status string) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+api.StatusRoute, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, status)
	})
	mux.HandleFunc("POST "+api.MatchRoute, func(w http.ResponseWriter, r *http.Request) {
		var request api.MatchRequest
		err := json.NewDecoder(r.Body).Decode(&request)
		if err != nil || request != (api.MatchRequest{Action: api.Lock, Server: "duel"}) {
			t.Errorf("the bot sent %+v: %v", request, err)
		}
		_ = json.NewEncoder(w).Encode([]api.Match{{Server: "duel", LockedAt: 73}})
	})
	listener, err := net.Listen("unix", socket)
	must(t, err)
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
}

// codeBlock returns the API page's first fenced block in the given language.
func codeBlock(t *testing.T, language string) string {
	t.Helper()
	_, rest, _ := strings.Cut(read(t, "api.md"), "```"+language+"\n")
	block, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatalf("api.md has no block of %s", language)
	}
	return block
}

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
