package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"evenping/api"
	"evenping/internal/view/live"

	"github.com/spf13/cobra"
)

func TestWatchPrintsALineASecondThroughARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 9500*time.Millisecond)
		defer cancel()
		var (
			stdout, stderr strings.Builder
			cmd            cobra.Command
			asked          int
		)
		cmd.SetContext(ctx)
		cmd.SetOut(&stdout)
		cmd.SetErr(&stderr)
		err := watchStatus(&cmd, api.Status{}, func(context.Context) (api.Status, error) {
			asked++
			if asked >= 3 && asked < 6 {
				return api.Status{}, errors.New("it is away")
			}
			return api.Status{}, nil
		}, true)
		lines := strings.Count(stdout.String(), "}\n")
		if err != nil || lines != 7 || stderr.String() != "evenping: waiting: it is away\n" {
			t.Errorf("%v\n%s%s", err, &stdout, &stderr)
		}
	})
}

// cell returns the word that stands under a title in the row after the titles. Neither may have a space in it.
func cell(t *testing.T, text, title string) string {
	t.Helper()
	lines := strings.Split(text, "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "WHY") })
	if at < 0 || !strings.Contains(lines[at], title) {
		t.Fatalf("no %s in:\n%s", title, text)
	}
	titles := strings.Fields(lines[at])
	cells := strings.Fields(lines[at+1])
	fromRight := len(titles) - slices.Index(titles, title) // the bar, on the left, has no title
	return cells[len(cells)-fromRight]
}

// wantFigures checks one player's figures, by their titles, in `status` and in `status --watch`.
func wantFigures(t *testing.T, p api.Player, want map[string]string) {
	t.Helper()
	status := api.Status{Servers: []api.Server{{Name: "duel", Players: []api.Player{p}}}}
	var once, watched strings.Builder
	printStatus(&once, status)
	updates := make(chan live.Update, 1)
	updates <- live.Update{Status: status}
	close(updates)
	if err := live.Show(t.Context(), nil, &watched, updates); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{once.String(), watched.String()} {
		for title, figure := range want {
			if got := cell(t, text, title); got != figure {
				t.Errorf("%s is %s, want %s, in:\n%s", title, got, figure, text)
			}
		}
	}
}

func TestAColumnMeansTheSameInStatusAndWatch(t *testing.T) {
	lagged := api.Player{Name: "ann", Base: new(api.Millis(10)), Added: 50, Stamped: 70, Reason: "equalized"}
	wantFigures(t, lagged, map[string]string{"BASE": "10.0", "ADDED": "50.0", "STAMPED": "70.0", "RESULT": "80.0"})
}

func TestAResultHasNoDelayThatIsNotKnownToWork(t *testing.T) {
	for _, reason := range []string{"not_applied", "not_delayable", "new_trouble"} {
		p := api.Player{Name: "ann", Base: new(api.Millis(10)), Added: 50, Stamped: 50, Reason: reason}
		wantFigures(t, p, map[string]string{"STAMPED": "50.0", "RESULT": "10.0", "WHY": reason})
	}
	wantFigures(t, api.Player{Name: "ann", Reason: "unmeasured"}, map[string]string{"RESULT": "-", "WHY": "unmeasured"})
}

func TestStatusNarrowsToOneServer(t *testing.T) {
	all := api.Status{
		Servers: []api.Server{{Name: "duel"}, {Name: "ctf"}},
		Lags:    []api.Lag{{Scope: api.Scope{Server: "duel"}}, {Delay: 5}},
	}
	if _, err := onlyServer(all, "tdm"); !strings.Contains(fmt.Sprint(err), "the agent has duel, ctf") {
		t.Error(err)
	}
	got, err := onlyServer(all, "ctf")
	if err != nil || len(got.Servers) != 1 || got.Servers[0].Name != "ctf" ||
		len(got.Lags) != 1 || got.Lags[0].Delay != 5 {
		t.Errorf("%+v, %v", got, err)
	}
}
