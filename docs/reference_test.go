package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The commands and their flags are checked in cmd/evenping, and the games in internal/game.
func TestTheManualHasEveryNameThatTheCodeDefines(t *testing.T) {
	for _, test := range []struct {
		what, folder string
		// definition finds a name in the code, as its first group.
		definition string
		page       string
	}{
		{"config key", "internal/config", `\bset\(\w+, "(\w+)"`, "reference.md"},
		{"route", "api", `Route += "(/v1/[\w/]*\w)`, "api.md"},
		{"JSON field", "api", `json:"(\w+)`, "api.md"},
		{"kind of event", "api", `EventKind = "(\w+)"`, "api.md"},
		{"server state", "api", ` State = "(\w+)"`, "troubleshooting.md"},
		{"reason", "balancer", ` Reason = "(\w+)"`, "troubleshooting.md"},
		{"metric", "internal/view/metrics", `\bput\("(?:server_|device_)?(\w+)"`, "monitoring.md"},
	} {
		definitions := regexp.MustCompile(test.definition).FindAllStringSubmatch(readCode(t, test.folder), -1)
		if len(definitions) == 0 {
			t.Errorf("found no %s in %s", test.what, test.folder)
		}
		page := read(t, test.page)
		for _, definition := range definitions {
			// As code or in JSON, since many names are also ordinary words.
			shown := regexp.MustCompile("[`\"](evenping_|GET |POST )?" + definition[1] + "[`\"/]")
			if !shown.MatchString(page) {
				t.Errorf("%s lacks the %s %s", test.page, test.what, definition[1])
			}
		}
	}
}

// What does not fit belongs in dev or measurements, or in --help.
func TestThePagesForAdminsStayShort(t *testing.T) {
	const limit = 12000
	pages, err := filepath.Glob("*.md")
	must(t, err)
	words := 0
	for _, page := range append(pages, "../README.md") {
		words += len(strings.Fields(read(t, page)))
	}
	if words >= limit {
		t.Errorf("they have %d words, want under %d", words, limit)
	}
}

// readCode returns a package's source, without its tests.
func readCode(t *testing.T, folder string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("..", folder, "*.go"))
	must(t, err)
	var code strings.Builder
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			code.WriteString(read(t, file))
		}
	}
	return code.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}
