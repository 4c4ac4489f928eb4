package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"evenping/api"
	"evenping/internal/config"

	"github.com/google/go-cmp/cmp"
)

func manual(t *testing.T) string {
	t.Helper()
	got := evenping(t.Context(), "man")
	if got.code != 0 || got.stderr != "" {
		t.Fatalf("%+v", got)
	}
	return got.stdout
}

// readable returns the text that a reader of some roff sees, on one line.
func readable(source string) string {
	source = regexp.MustCompile(`(?m)^\.\w+|\\f[BIR]`).ReplaceAllString(source, "")
	source = strings.NewReplacer(`\&`, "", `\-`, "-", `\(dq`, `"`, `\(ga`, "`", `\e`, `\`).Replace(source)
	return oneLine(source)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// submatches returns what the pattern's first group matches, each time.
func submatches(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// helpSection returns the lines below a title of --help, up to the next empty one.
func helpSection(help, title string) string {
	_, rest, _ := strings.Cut(help, "\n"+title+":\n")
	section, _, _ := strings.Cut(rest, "\n\n")
	return section
}

// commandsInHelp finds the commands below one as a user would, by asking each for --help.
func commandsInHelp(t *testing.T, parent string) []string {
	t.Helper()
	var commands []string
	help := evenping(t.Context(), parent+" --help").stdout
	for _, name := range submatches(`(?m)^  (\S+)`, helpSection(help, "Available Commands")) {
		if name == "help" || name == "completion" {
			continue
		}
		command := strings.TrimSpace(parent + " " + name)
		commands = append(commands, command)
		commands = append(commands, commandsInHelp(t, command)...)
	}
	return commands
}

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	page := manual(t)
	for _, want := range []string{
		`evenping lag set PLAYER DELAY"`, `evenping report [LOG...]"`, `\-w, \-\-watch`, `\-\-socket`,
	} {
		if !strings.Contains(page, want) {
			t.Errorf("no %s in:\n%s", want, page)
		}
	}

	commands := commandsInHelp(t, "")
	documented := submatches(`(?m)^\.SS "\\&evenping ([a-z ]*[a-z])`, page)
	if diff := cmp.Diff(commands, documented); diff != "" || !slices.Contains(commands, "lag set") {
		t.Fatalf("--help has %q, and the manual differs:\n%s", commands, diff)
	}
	sections := regexp.MustCompile(`(?m)^\.SS `).Split(page, -1)[1:]
	for i, command := range commands {
		section, _, _ := strings.Cut(sections[i], "\n.SH ")
		t.Run(command, func(t *testing.T) { wantAllOfHelp(t, command, section) })
	}
}

func wantAllOfHelp(t *testing.T, command, section string) {
	t.Helper()
	help := evenping(t.Context(), command+" --help").stdout
	description, _, _ := strings.Cut(help, "\nUsage:")
	for _, want := range []string{description, helpSection(help, "Examples")} {
		if !strings.Contains(readable(section), oneLine(want)) {
			t.Errorf("no %q in:\n%s", want, section)
		}
	}

	// Each flag is compared with its shorthand, its value's name and its explanation.
	var want, got []string
	for line := range strings.Lines(helpSection(help, "Flags")) {
		if !strings.Contains(line, "--help") {
			want = append(want, oneLine(line))
		}
	}
	for _, entry := range strings.Split(section, "\n.TP\n")[1:] {
		got = append(got, readable(entry))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the flags differ from --help:\n%s", diff)
	}
}

func TestTheManualHasTheUsualSections(t *testing.T) {
	page := manual(t)
	want := []string{
		"NAME", "SYNOPSIS", "DESCRIPTION", "COMMANDS", "SIGNALS", "EXIT STATUS", "ENVIRONMENT", "FILES", "SEE ALSO",
	}
	if diff := cmp.Diff(want, submatches(`(?m)^\.SH (.*)`, page)); diff != "" {
		t.Error(diff)
	}
	if !strings.HasPrefix(page, ".TH EVENPING 8 ") || !strings.Contains(page, "\n.SH NAME\nevenping \\- ") {
		t.Errorf("man and whatis would not find the title in:\n%s", page)
	}
	for _, want := range []string{config.DefaultPath, config.PasswordVariable, api.DefaultSocket} {
		if !strings.Contains(page, " "+want+"\n") {
			t.Errorf("%s has no entry", want)
		}
	}
}

func TestNoTextOfTheManualIsTakenForARequest(t *testing.T) {
	page := manual(t)
	known := strings.Fields(".TH .SH .SS .PP .TP .B .I .BR .RI .nf .fi .nh .ad")
	for _, request := range submatches(`(?m)^([.']\S*)`, page) {
		if !slices.Contains(known, request) {
			t.Errorf("a line begins with %s", request)
		}
	}
	if strings.Count(page, "\n.nf\n") != strings.Count(page, "\n.fi\n") {
		t.Error("a block that keeps its layout is not closed")
	}
	const want = "\\&.x\n\\&'y \\ez"
	if got := roff(".x\n'y \\z"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
