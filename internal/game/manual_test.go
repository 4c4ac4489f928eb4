package game_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"evenping/internal/game"
)

const manualPath = "../../docs/games.md"

var update = flag.Bool("update", false, "rewrite the tables of docs/games.md from the descriptors")

// manualTable is a table of the manual, with a row for each game. It is found by its header.
type manualTable struct {
	titles []string
	cells  func(game.Game) []string
}

var manualTables = []manualTable{
	{
		titles: []string{"`game`", "servers", "other names", "port", "`max_ping`", "shortest `interval`"},
		cells:  defaultsCells,
	},
	{
		titles: []string{
			"`game`", "`auto` uses", "rounding of the game's ping", "wait after a change", "teams", "announcements",
		},
		cells: abilitiesCells,
	},
}

func TestTheManualsTablesMatchTheDescriptors(t *testing.T) {
	text, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	manual := string(text)
	for _, table := range manualTables {
		header := row(table.titles)
		before, rest, found := strings.Cut(manual, header)
		if !found {
			t.Fatalf("docs/games.md has no table that starts with\n%s", header)
		}
		got, after, _ := strings.Cut(rest, "\n\n")
		want := table.body()
		if got+"\n" != want && !*update {
			t.Errorf("run `go test ./internal/game -update`: docs/games.md should have\n%s%s", header, want)
		}
		manual = before + header + want + "\n" + after
	}
	if *update {
		if err := os.WriteFile(manualPath, []byte(manual), 0o644); err != nil {
			t.Fatal(err)
		}
	}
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

func abilitiesCells(g game.Game) []string {
	auto := "rcon"
	switch {
	case g.Packets.Confirmed || !g.ReportsPing():
		auto = "wire"
	case g.Packets.Format != "":
		auto = "wire, once proved"
	}

	rounding := "it has none"
	wait := ""
	if g.Ping != (game.Ping{}) {
		window, step, _ := g.Ping.Accuracy(0)
		wait = fmt.Sprintf("%.1f s", window.Seconds())
		rounding = milliseconds(step)
		if g.Ping.WholeFrames {
			rounding = "one frame: " + rounding
		}
	}
	return []string{"`" + g.Name + "`", auto, rounding, wait, yesNo(g.Rcon.Teams != ""), yesNo(g.Announce != "")}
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
