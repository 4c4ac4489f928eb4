package fairness

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/lab"
	"evenping/test/internal/rig"
)

// played makes up an attempt in which each near and each lagged bot has so many kills.
func played(g game, near, lagged, lateTicks int) (r result) {
	for bot := range botsPerGame {
		s := score{game: g, Bot: bot, IsLagged: g.lagged(bot), Ticks: 1000, LateTicks: lateTicks, Frames: 1000}
		if s.IsLagged {
			s.Grenade = lagged
		} else {
			s.Shotgun = near
		}
		r = append(r, s)
	}
	return r
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		near, lagged []int
		want         string
		advantage    figure
	}{
		{[]int{20, 21, 22}, []int{10, 10, 10}, "unfair", 22},
		{[]int{100, 101, 99}, []int{100, 100, 100}, "fair", 0},
		{[]int{110, 111, 112}, []int{100, 100, 100}, "slightly unfair", 22},
		{[]int{5, 10, 15}, []int{10, 10, 10}, "undecided", 0},
		{[]int{10, 10, 10}, []int{20, 21, 22}, "undecided", -22},
	} {
		o := outcome{condition: condition{Lagged: 2}}
		for i := range c.near {
			g := game{condition: o.condition, Number: i, Seconds: 30}
			o.results = append(o.results, played(g, c.near[i], c.lagged[i], 0))
		}
		if s := o.summary(); s.Verdict != c.want || math.Abs(float64(s.Advantage-c.advantage)) > 1e-9 {
			t.Errorf("%v against %v: got %s by %g, want %s by %g",
				c.near, c.lagged, s.Verdict, s.Advantage, c.want, c.advantage)
		}
	}
}

func TestEveryBotIsLaggedEquallyOften(t *testing.T) {
	d := Full()
	for bot := range botsPerGame {
		times := 0
		for number := range d.Games {
			if d.game(condition{Lagged: 2}, number).lagged(bot) {
				times++
			}
		}
		if 2*times != d.Games {
			t.Errorf("bot %d is lagged in %d of %d games", bot, times, d.Games)
		}
	}
}

func TestOnlyMissingAndStarvedGamesArePlayed(t *testing.T) {
	d := Full().Quick()
	d.Games = 2
	without := d.conditions[0]
	with := d.conditions[1]
	scores := slices.Concat(
		played(d.game(without, 0), 1, 1, 20),
		played(d.game(with, 0), 1, 1, 21),
		played(d.game(with, 1), 1, 1, 500), played(d.game(with, 1), 1, 1, 0))
	if got, err := d.missing(scores); err != nil || !slices.Equal(got, []game{d.game(with, 0), d.game(without, 1)}) {
		t.Errorf("got %v and the error %v", got, err)
	}
	d.Length += time.Second
	if _, err := d.missing(scores); err == nil {
		t.Error("games of two lengths would be mixed")
	}
}

func TestAFinishedRunIsOnlyReported(t *testing.T) {
	dir := t.TempDir()
	d := Full()
	d.Games = 2
	todo, _ := d.missing(nil)
	var scores []score
	for _, g := range todo {
		scores = append(scores, played(g, 30+g.Number, 10, 0)...)
	}
	table, err := lab.OpenTable[score](filepath.Join(dir, "games.csv"))
	rig.Must(t, err)
	rig.Must(t, table.Add(scores...))
	if err := Run(t.Context(), d, dir, 1, io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"summary.csv": ",30.5,20.5,6.353,",
		"static.svg":  "two lagged bots",
		"dynamic.svg": "two near bots",
		"equal.svg":   "shotgun",
		"share.svg":   "with evenping",
	} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(data), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
