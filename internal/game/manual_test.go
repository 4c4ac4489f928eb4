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
	// byHand are the last cells of a new game's row. No descriptor has them, so they stay as someone edits them.
	byHand []string
}

var manualTables = []manualTable{
	{
		titles: []string{"`game`", "servers", "other names", "port", "`max_ping`", "shortest `interval`"},
		cells:  defaultsCells,
	},
	{
		titles: []string{"`game`", "round trips from", "spread measured", "real server", "real clients"},
		cells:  sourceCells,
		byHand: []string{"not measured", "no", "no"},
	},
	{
		titles: []string{"`game`", "rounding of the game's ping", "wait after a change", "teams", "announcements"},
		cells:  abilitiesCells,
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
		want := table.body(got)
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
func (m manualTable) body(old string) string {
	text := strings.Repeat("|---", len(m.titles)) + "|\n"
	for _, g := range game.All() {
		cells := m.cells(g)
		text += row(append(cells, m.cellsByHand(old, cells[0])...))
	}
	return text
}

func (m manualTable) cellsByHand(body, firstCell string) []string {
	for line := range strings.Lines(body) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if cells[0] == firstCell && len(cells) == len(m.titles) {
			return cells[len(cells)-len(m.byHand):]
		}
	}
	return m.byHand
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

func sourceCells(g game.Game) []string {
	source := "the game's ping"
	switch {
	case g.Packets.Confirmed:
		source = "the wire"
	case g.Packets.Format != "":
		source = "the wire, once proved"
	}
	return []string{"`" + g.Name + "`", source}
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
	return []string{"`" + g.Name + "`", rounding, wait, yesNo(g.Rcon.Teams != ""), yesNo(len(g.Rcon.Tell) > 0)}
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
