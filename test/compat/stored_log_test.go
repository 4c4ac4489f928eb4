package compat

import (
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
	cmd := exec.Command(rig.Binary(), "report", "testdata/match.jsonl")
	cmd.Env = []string{"TZ=UTC"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	page, err := html.Parse(strings.NewReader(string(output)))
	rig.Must(t, err)

	figures := strings.Join(reportFigures(page), "\n") + "\n"
	keep(t, "report.txt", figures)
	if diff := cmp.Diff(released(t, "report.txt"), figures); diff != "" {
		t.Errorf("the figures differ (-released +present):\n%s", diff)
	}
}

// figure matches numbers, times and addresses.
var figure = regexp.MustCompile(`\d+([.:]\d+)*`)

// reportFigures leaves out the page's wording, which may change. It has a line for each server's name,
// and one for the names and figures in each summary value and table row.
func reportFigures(page *html.Node) (lines []string) {
	for node := range page.Descendants() {
		switch {
		case node.Type != html.ElementNode:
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
