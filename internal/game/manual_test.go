package game_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"evenping/internal/game"
)

var update = flag.Bool("update", false, "rewrite the manual's tables of games from the descriptors")

// manualTable is a table of the manual, with a row for each game. It is found by its header.
type manualTable struct {
	page   string
	titles []string
	cells  func(game.Game) []string
}

var manualTables = []manualTable{
	{
		page:   "docs/reference.md",
		titles: []string{"`game`", "servers", "other names", "port", "`max_ping`", "shortest `interval`"},
		cells:  defaultsCells,
	},
	{
		page: "docs/dev/engines.md",
		titles: []string{
			"`game`", "round trips from", "rounding of the game's ping", "wait after a change", "teams", "announcements",
		},
		cells: abilitiesCells,
	},
}

func TestTheManualsTablesMatchTheDescriptors(t *testing.T) {
	for _, table := range manualTables {
		header := row(table.titles)
		before, rest, found := strings.Cut(readPage(t, table.page), header)
		if !found {
			t.Fatalf("%s has no table that starts with\n%s", table.page, header)
		}
		got := regexp.MustCompile(`^(\|.*\n)*`).FindString(rest)
		want := table.body()
		if *update {
			text := before + header + want + rest[len(got):]
			if err := os.WriteFile("../../"+table.page, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got != want {
			t.Errorf("run `go test ./internal/game -update`: %s should have\n%s%s", table.page, header, want)
		}
	}
}

func TestThePageOfGamesNamesEveryGame(t *testing.T) {
	page := readPage(t, "docs/games.md")
	for _, g := range game.All() {
		if !strings.Contains(page, "`"+g.Name+"`") {
			t.Errorf("docs/games.md lists %s neither as run nor as untried", g.Name)
		}
	}
}

func readPage(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// body is all that follows the titles.
func (m manualTable) body() string {
	text := strings.Repeat("|---", len(m.titles)) + "|\n"
	for _, g := range game.All() {
		text += row(m.cells(g))
	}
	return text
}

func row(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func defaultsCells(g game.Game) []string {
	var aliases []string
	for _, alias := range g.Aliases {
		aliases = append(aliases, "`"+alias+"`")
	}
	port := "you set it"
	if g.Port != 0 {
		port = fmt.Sprint(g.Port)
	}
	interval := "no polls"
	if g.Roster == game.FromRcon {
		interval = fmt.Sprintf("%g s", g.Rcon.ShortestInterval().Seconds())
	}
	return []string{"`" + g.Name + "`", g.Engines, strings.Join(aliases, ", "), port, milliseconds(g.MaxPing), interval}
}

func source(g game.Game) string {
	switch {
	case g.Packets.Confirmed:
		return "the wire"
	case g.Packets.Format != "":
		return "the wire, once proved"
	}
	return "the game's ping"
}

func abilitiesCells(g game.Game) []string {
	rounding := "it has none"
	wait := ""
	if g.ReportsPing() {
		window, step, _ := g.Ping.Accuracy(0)
		wait = fmt.Sprintf("%.1f s", window.Seconds())
		rounding = milliseconds(step)
		if g.Ping.WholeFrames {
			rounding = "one frame: " + rounding
		}
	}
	return []string{"`" + g.Name + "`", source(g), rounding, wait, yesNo(g.Rcon.Teams != ""), yesNo(len(g.Rcon.Tell) > 0)}
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
