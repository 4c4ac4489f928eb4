package config

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/balancer"
)

func TestMistakesComeAllAtOnceInTheOrderOfTheFile(t *testing.T) {
	_, err := load(t, `announce = true
max_pign = 100
backend = "netem"
[match_log]
path = "m.jsonl"
game_port = 1
[[server]]
metrics = 9464
max_ping = 150ms
game = "quake3"
rcon = "127.0.0.1"
password_file = "duel.pass"
max_size = "1GB"
[game.quake3]
ramp = "slow"
`)
	const tuning = "under a [[server]], or under [defaults] for all servers"
	want := []string{
		"e.toml:1: announce: unknown key here; it belongs " + tuning,
		"e.toml:2: max_pign: unknown key; did you mean max_ping? That belongs " + tuning,
		`e.toml:3: backend: must be "auto" or "fq" or "userspace", not "netem"`,
		"e.toml:6: game_port: unknown key here; it belongs under a [[server]]",
		"e.toml:8: metrics: unknown key here; it belongs at the top, before any table",
		"e.toml:9: max_ping: ...; text and times go in quotes",
		"e.toml:13: max_size: unknown key here; it belongs under [match_log]",
		`e.toml:15: ramp: must be "immediate" or "linear" or "exponential", not "slow"`,
	}
	got := regexp.MustCompile(`(:9: max_ping: ).*;`).ReplaceAllString(fmt.Sprint(err), "$1...;") // the parser's words
	if diff := cmp.Diff(want, strings.Split(got, "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestAMistakeIsReportedOnceAndHidesNoOther(t *testing.T) {
	const last = "\n[game.et]\nramp = 1"
	replace := strings.Replace
	for _, c := range []struct{ text, wantLines string }{
		{replace(duel, "quake3", "qauke3", 1) + "announce = true\npolicy = \"fixed\"\ntarget = 50", "3"},
		{replace(duel, "game", "gmae", 1), "3"},
		{replace(duel, `"quake3"`, "quake3", 1), "3"},
		{replace(duel, `"127.0.0.1:27960"`, "127.0.0.1:27960", 1), "4"},
		{replace(duel, "rcon =", "rcon\u00a0=", 1), "4"},
		{replace(duel, "password_file", "password", 1), "5"},
		{replace(duel, "password_file", "pasword_file", 1), "5"},
		{duel + "policy = \"fxed\"\ntarget = 50", "6"},
		{duel + "polcy = \"fixed\"\ntarget = 50", "6"},
		{duel + "policy = \"fixed\"\ntarget = \"x\"", "7"},
		{duel + "policy = \"fixed\"\ntarget = 200\nmax_ping = \"x\"", "8"},
		{duel + "target = 50\n[game.quake3]\npolicy = \"fxed\"", "8"},
		{duel + "target = 50\n[defaults]\npolicy = \"fxed\"", "8"},
		{duel + "policy = \"x\"\n[defaults]\npolicy = \"y\"", "6 8"},
		{duel + "name = \"again\"\nmax_ping = 1ms\nsome words", "6 7 8"},
		{duel + duel, "7 9"},
		{world + world + world, "4 7"},
		{"[[server]]\ngame = \"tcp\"\n[[server]]\ngame = \"tcp\"", "1 3"},
		{"[match_log]\nmetrics = 1", "2"},
		{"server = [1]", "1"},
		{"[game.doom]\nannounce = true\nramp = 1", "1 3"},
		{duel + "max_ping = 1ms" + last, "6 8"},

		// After these, nothing can be trusted. What comes before them is still checked.
		{"backend = 1\n[[server]\ngame = \"tcp\"" + last, "1 2"},
		{"[[server]]\nramp = 1\nexempt = [\"192.0.2.1\"\ngame = \"tcp\"" + last, "2 4"},
		{"[[server]]\nramp = 1\nexempt = [x,\n\"192.0.2.1\",\n]" + last, "2 3"},
		{"[[server]]\nramp = 1\nexempt = [\n\"192.0.2.1\",\nx]" + last, "2 5"},
	} {
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n")} {
			_, err := load(t, text)
			var lines []string
			for line := range strings.Lines(fmt.Sprint(err)) {
				lines = append(lines, strings.Split(line+"::", ":")[1])
			}
			if got := strings.Join(lines, " "); got != c.wantLines {
				t.Errorf("want the lines %s of %q, got\n%v", c.wantLines, text, err)
			}
		}
	}
}

func TestAFileOfMistakesGetsAShortAnswer(t *testing.T) {
	_, err := load(t, strings.Repeat("[[server]]\n", 1000))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != 51 || lines[50] != "and 950 more" {
		t.Error(err)
	}
	_, err = load(t, strings.Repeat("not a config\n", 1000))
	if strings.Count(fmt.Sprint(err), "\n") != maxSyntaxErrors-1 {
		t.Error(err)
	}
}

func TestDefaultsReachEveryGameThatCanUseThem(t *testing.T) {
	c := mustLoad(t, duel+"max_added = 30\n"+world+`
[game.quake3]
max_ping = 100
[defaults]
max_ping = 90
max_added = 40
announce = true
interval = "3s"
ping_source = "rcon"`)
	quake3 := c.Servers[0]
	if quake3.MaxPing != 100*ms || quake3.MaxAdded != 30*ms || !quake3.Announce || quake3.Interval != 3*time.Second {
		t.Errorf("%+v", quake3.Tuning)
	}
	tcp := c.Servers[1]
	if tcp.MaxPing != 90*ms || tcp.MaxAdded != 40*ms || tcp.Announce || tcp.Source != balancer.Wire {
		t.Errorf("%+v", tcp.Tuning)
	}
}

func TestAnyDamageToAFileGivesMistakesInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"", "\n", "\r", "[", "]", "[[", "{", `"`, `"""`, "=", ".", "#", ",", "\x00"}
	place := regexp.MustCompile(`(?m)^e\.toml:(\d+): `)
	for range 300 {
		text := "[defaults]\nexempt = [\n\"192.0.2.1\",\n]\n" + duel + world
		for range 4 {
			at := random.IntN(len(text))
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[at+1:]
		}
		_, err := load(t, text)
		if err == nil {
			continue
		}
		var lines []int
		for _, match := range place.FindAllStringSubmatch(err.Error(), -1) {
			line, _ := strconv.Atoi(match[1])
			lines = append(lines, line)
		}
		if !slices.IsSorted(lines) || len(lines) != strings.Count(err.Error(), "\n")+1 {
			t.Fatalf("%q gives\n%v", text, err)
		}
	}
}
