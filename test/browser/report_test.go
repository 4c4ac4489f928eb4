package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/test/internal/rig"
)

// hostileLog is a match of ten minutes with a hostile text in every place. Three players are slow for 10 s each.
func hostileLog(t *testing.T) []byte {
	t.Helper()
	var log bytes.Buffer
	start := time.Date(2026, 3, 7, 19, 0, 0, 0, time.UTC)
	write := func(second int, r matchlog.Record) {
		r.Version = matchlog.Version
		r.Time = start.Add(time.Duration(second) * time.Second)
		rig.Must(t, json.NewEncoder(&log).Encode(r))
	}

	server := markupNames[1]
	match := api.MatchRecord{ID: "0a1b2c3d", Name: markupNames[0], Server: server, Start: start, Target: 90}
	match.Verdict.Tolerance = 5
	write(0, matchlog.Record{Command: &matchlog.CommandRecord{
		By: markupNames[2], Action: matchlog.MatchStart, Server: server, Value: 90, Match: &match,
	}})
	slow := map[int]int{10: 2, 30: 3, 45: 4} // slots, by tens of seconds
	for second := range 600 {
		sample := matchlog.Sample{
			Server: server, State: "ok", Policy: "highest", Locked: true, Target: 90,
			Match: match.Name, Map: markupNames[second/300],
		}
		for slot, name := range hostileNames {
			base := api.Millis(10 + 12*slot)
			if who, ok := slow[second/10]; ok && who == slot {
				base = 132
			}
			sample.Players = append(sample.Players, matchlog.Player{
				Slot: slot, Name: name, Client: matchlog.Client{Addr: fmt.Sprint("ip-0000000", slot)},
				Base: &base, Added: max(0, 90-base), Stamped: max(0, 90-base), Source: "wire", Reason: "equalized", Note: name,
			})
		}
		write(second, matchlog.Record{Sample: &sample})
	}
	return log.Bytes()
}

func TestTheReportOpensWithItsVerdictAndShowsHostileNamesAsText(t *testing.T) {
	b := newTab(t)
	dir := t.TempDir()
	log := filepath.Join(dir, "match.jsonl")
	rig.Must(t, os.WriteFile(log, hostileLog(t), 0o644))
	command := exec.Command(rig.Binary(), "report", log, "-o", filepath.Join(dir, "report.html"))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	for screen, theme := range map[screen]string{phone: "light", desktop: "dark"} {
		b.open(screen, theme, "file://"+dir, "/report.html")
		b.awaitText(append([]string{"3 incidents", "of the time level", "up to 42.0 ms apart"}, markupNames...)...)
		firstIncident := evaluate[float64](b, `document.querySelector(".verdict li").getBoundingClientRect().bottom`)
		if firstIncident > float64(screen.height) {
			t.Errorf("%s: the verdict's first incident ends at %g pixels, below the first screen", screen.name, firstIncident)
		}
		b.screenshot("report-hostile-" + screen.name)
		b.wantHarmless(screen)
	}
}
