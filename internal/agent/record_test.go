package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/referee/matchlog"
	"evenping/internal/view/report"
)

// twoServers is like the file that init writes: it has servers, and nothing else.
const twoServers = `
[[server]]
name = "public"
game = "quake3e"
rcon = "192.0.2.1:27961"

[[server]]
name = "duel"
game = "quake3e"
rcon = "192.0.2.1:27960"
`

// restartWithFile starts an agent with a config file, and with the match log that this gives it.
func (w *world) restartWithFile(t *testing.T, text string) (socket string) {
	t.Helper()
	w.stop()
	dir := t.TempDir()
	socket = filepath.Join(dir, "control.sock")
	w.configPath = filepath.Join(dir, "evenping.toml")
	writeFile(t, w.configPath, text)
	c, err := w.load()
	if err != nil {
		t.Fatal(err)
	}
	w.matchLog, err = openMatchLog(Options{Host: c.Host, Socket: socket, Log: zerolog.New(w)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.matchLog.Close)
	w.start(t)
	time.Sleep(20*time.Second + 500*ms)
	return socket
}

// records closes the match log, and reads it.
func (w *world) records(t *testing.T) (records []matchlog.Record) {
	t.Helper()
	w.matchLog.Close()
	data, err := os.ReadFile(w.agent.referee.Matches().Log)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var record matchlog.Record
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

func TestAMatchIsAlwaysRecordedAndOtherPlayOnlyWithAPath(t *testing.T) {
	for table, wantOtherPlay := range map[string]bool{
		"":                                false,
		"[match_log]\nmax_size = '5MB'":   false,
		"[match_log]\npath = 'all.jsonl'": true,
	} {
		inWorld(t, func(t *testing.T, w *world) {
			socket := w.restartWithFile(t, twoServers+table)
			started := w.startMatch(t, api.StartMatchRequest{Server: "duel", Name: "final"})
			time.Sleep(30 * time.Second)
			w.endMatch(t)
			time.Sleep(30 * time.Second)

			samples := map[string]int{}
			for _, r := range w.records(t) {
				if r.Sample != nil {
					samples[r.Sample.Match]++
				}
			}
			if samples["final"] < 6 || (samples[""] > 0) != wantOtherPlay || len(started.Warnings) > 0 {
				t.Errorf("%q: the samples by match are %v, and the warnings %q", table, samples, started.Warnings)
			}
			path := w.agent.referee.Matches().Log
			if found := matchlog.FindDefault(socket); !wantOtherPlay && found != path {
				t.Errorf("%q: without the agent, the log %q is found, not %q", table, found, path)
			}
			// Another tolerance has the samples judged again.
			again, err := report.Read(t.Context(), matchlog.Parts(path), report.Filter{Server: "duel", Tolerance: 6})
			if err != nil || len(again.Matches) != 1 || again.Matches[0].Verdict.LevelTime < 28_000 {
				t.Errorf("%q: the report has %+v, %v", table, again.Matches, err)
			}
		})
	}
}

func TestTheDefaultLogKeepsToItsSize(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, twoServers+"[match_log]\nmax_size = '1MB'")
		for range 15_000 {
			w.matchLog.Command(matchlog.Command{Action: matchlog.Reload, By: "alice"})
			time.Sleep(ms)
		}
		w.matchLog.Close()
		var total int64
		for _, path := range matchlog.Parts(w.matchLog.Path()) {
			info, err := os.Stat(path)
			if err != nil {
				t.Fatal(err)
			}
			total += info.Size()
		}
		if total < 700_000 || total > 1_000_000 {
			t.Errorf("the log has %d bytes", total)
		}
	})
}

func TestTheDefaultLogTakesTheNextPlaceIfOneCannotBeWritten(t *testing.T) {
	places := matchlog.DefaultPlaces(api.DefaultSocket, config.Default().MatchLog.MaxSize)
	if places[0].Path != "/var/log/evenping/match.jsonl" || places[1].MaxSize != 20e6 {
		t.Fatalf("%+v", places)
	}
	places[0].Path = t.TempDir()
	places[1].Path = filepath.Join(t.TempDir(), "match.jsonl")
	log := openFirstMatchLog(places, Options{Log: zerolog.Nop()})
	defer log.Close()
	if log.Path() != places[1].Path {
		t.Errorf("the log is %q", log.Path())
	}
}
