package compat

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"evenping/test/internal/rig"
)

func TestTheReportOfAReleasedMatchLogHasTheSameFigures(t *testing.T) {
	parallel(t)
	rig.Need(t)
	cmd := exec.Command(rig.Binary(), "report", "--addresses", "testdata/match.jsonl")
	cmd.Env = []string{"TZ=UTC"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	page, err := html.Parse(strings.NewReader(string(output)))
	rig.Must(t, err)

	figures := strings.Join(reportFigures(page), "\n") + "\n"
	keep(t, "report.txt", figures)
	if *record {
		return
	}
	if diff := cmp.Diff(corrections.Replace(released(t, "report.txt")), figures); diff != "" {
		t.Errorf("the figures differ (-released +present):\n%s", diff)
	}
}

// The released log has no match, so each server's play is judged as a whole.
func TestAReleasedMatchLogGetsVerdicts(t *testing.T) {
	parallel(t)
	rig.Need(t)
	output, err := exec.Command(rig.Binary(), "report", "--json", "testdata/match.jsonl").Output()
	rig.Must(t, err)
	var report struct {
		Matches []struct {
			Server  string
			Verdict struct{ Level, Teams bool }
		}
	}
	rig.Must(t, json.Unmarshal(output, &report))
	// The other servers have one player. None of these four is level: the run is too short, and has manual lags.
	const want = "[{container {false false}} {ctf {false true}} {duel {false false}} {public {false false}}]"
	if got := fmt.Sprint(report.Matches); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const firstCommands = "  1 09:09:20\n  2 09:09:24 0\n  3 09:09:24 0\n  4 09:09:24 0\n"

// corrections are the figures that the released page had wrong.
var corrections = strings.NewReplacer(
	// The time with the delays off is no part of a player's result.
	"container-0 198.51.100.10 6 20.0 0.0 20.0 ", "container-0 198.51.100.10 6 20.0 0.0 50.0 ",
	// Under the policy teams, the spread is that of the teams' means: 20 and 60 ms.
	"server ctf\n  70.0\n  70.0\n  70.0\n", "server ctf\n  40.0\n  40.0\n  40.0\n",
	// A lock without a value has the target that it took.
	"  60.0\n  13\n"+firstCommands+"  5 09:09:24 0\n", "  60.0\n  13\n"+firstCommands+"  5 09:09:24 60 0\n",
	// An exempt client is no player.
	"  duel-3 198.51.100.13 6 100.0 0.0 100.0 100.0 115.5 100.0 15.5 2\n", "",
)

// figure matches numbers, times and addresses.
var figure = regexp.MustCompile(`\d+([.:]\d+)*`)

// reportFigures leaves out the page's wording, which may change. It has a line for each server's name,
// and one for the names and figures in each summary value and table row.
func reportFigures(page *html.Node) (lines []string) {
	for node := range page.Descendants() {
		switch {
		case node.Type != html.ElementNode:
		case node.Parent.Data == "article": // a verdict, which the released page did not have
		case node.Data == "h2":
			lines = append(lines, "server "+node.FirstChild.Data)
		case node.Data == "dd" || node.Data == "tr":
			if words := namesAndFigures(node); len(words) > 0 {
				lines = append(lines, "  "+strings.Join(words, " "))
			}
		}
	}
	return lines
}

func namesAndFigures(parent *html.Node) (words []string) {
	for node := range parent.Descendants() {
		switch {
		case node.Type != html.TextNode:
		case node.Parent.Data == "bdi": // the element that holds a player's name
			words = append(words, node.Data)
		default:
			words = append(words, figure.FindAllString(node.Data, -1)...)
		}
	}
	return words
}

var alias = regexp.MustCompile(`ip-[0-9a-f]+`)

// A report follows a player through a log by their alias, so an upgrade must not change it.
func TestAReleasedLogKeyGivesTheSameAliases(t *testing.T) {
	parallel(t)
	host := rig.NewHost(t)
	host.Connect("eth0", rig.NewHost(t), "eth0", "numtxqueues 1")
	dir := rig.TempDir(t)
	logPath := filepath.Join(dir, "match.jsonl")
	keyPath := filepath.Join(dir, ".match.jsonl.key")
	if !*record {
		writeFile(t, keyPath, released(t, "match.key"))
	}

	agent := host.StartAgent(rig.Launch{
		Args:   []string{"--interface", "eth0"},
		Config: "[match_log]\npath = '" + logPath + "'",
	})
	agent.Command("lag set 198.51.100.10:40000 1ms")
	agent.Command("lag set [2001:db8::10]:40000 1ms")
	agent.Stop()

	keep(t, "match.key", readFile(t, keyPath))
	wantReleasedLines(t, "aliases.txt", alias.FindAllString(readFile(t, logPath), -1))
}
