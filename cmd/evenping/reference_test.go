package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheReferenceHasExactlyTheCommandsFlags(t *testing.T) {
	text, err := os.ReadFile("../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	reference := string(text)

	const flag = `(--[a-z][a-z-]*)`
	var flags []string
	for _, command := range commandsInHelp(t, "") {
		if !regexp.MustCompile("`" + command + "[` ]").MatchString(reference) {
			t.Errorf("docs/reference.md lacks the command %s", command)
		}
		_, usage, _ := strings.Cut(evenping(t.Context(), command+" --help").stdout, "\nFlags:")
		flags = append(flags, submatches(flag, usage)...)
	}

	documented := submatches(flag, reference)
	for _, name := range flags {
		if !slices.Contains(documented, name) {
			t.Errorf("docs/reference.md lacks %s", name)
		}
	}
	for _, name := range documented {
		if !slices.Contains(flags, name) {
			t.Errorf("docs/reference.md has %s, which no command takes", name)
		}
	}
}
