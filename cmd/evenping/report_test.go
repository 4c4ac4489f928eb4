package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestReportWritesItsPageOrLeavesEveryFileAlone(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../internal/referee/matchlog/testdata")); err != nil {
		t.Fatal(err)
	}
	log := filepath.Join(dir, "v1.jsonl")
	page := filepath.Join(dir, "page.html")
	if got := evenping(t.Context(), "report "+log+" --from 2026-03-07T19:00:00Z -o "+page); got != (result{}) {
		t.Fatalf("%+v", got)
	}
	for args, want := range map[string]result{
		log + " -o " + log:                         {code: 2, stderr: "is a match log"},
		log + " --server ctf":                      {code: 2, stderr: "the log has duel"},
		log + " --from tuesday":                    {code: 2, stderr: `--from: "tuesday" is not a time`},
		log + " --from 2026-03-08 --to 2026-03-07": {code: 2, stderr: "--to must be later"},
		"main.go":    {code: 1, stderr: "main.go: this is not an evenping match log"},
		"none.jsonl": {code: 1, stderr: "no such file"},
	} {
		got := evenping(t.Context(), "report -o "+page+" "+args)
		if got.code != want.code || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("%s: got %+v, want %+v", args, got, want)
		}
	}
	written, _ := os.ReadFile(page)
	got := evenping(t.Context(), "report "+log)
	if got.stdout != string(written) || !strings.Contains(got.stdout, "<svg") {
		t.Errorf("the log or the page has changed: %+v", got)
	}
}

const (
	logLine   = `{"v":1,"time":"2026-03-07T19:00:00Z","command":{"action":"start"}}` + "\n"
	logSample = "../../internal/referee/matchlog/testdata/v1.jsonl"
)

func writeTemp(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantKept runs a report that must be refused, and leave a file as it is.
func wantKept(t *testing.T, args, path, content, why string) {
	t.Helper()
	got := evenping(t.Context(), "report "+args)
	if got.code != 2 || !strings.Contains(got.stderr, why) {
		t.Errorf("%+v", got)
	}
	if after, err := os.ReadFile(path); err != nil || string(after) != content {
		t.Errorf("the file has changed (%v)", err)
	}
}

func TestReportNeverOverwritesAMatchLog(t *testing.T) {
	longLine := func(size int) string { return strings.Replace(logLine, "start", strings.Repeat("x", size), 1) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(logLine)
	if err != nil {
		t.Fatal(err)
	}
	for name, log := range map[string]string{
		"a long first line":       longLine(300<<10) + logLine,
		"a line too long to read": longLine(5 << 20),
		"only a cut line":         logLine[:30],
		"zeros at the start":      strings.Repeat("\x00", 5<<20) + "\n" + logLine,
		"a newer version":         `{"v":2,"time":"2027-01-01T00:00:00Z"}` + "\n",
		"fields in another order": `{"time": "2026-03-07T19:00:00Z", "v": 1}`,
		"UTF-16":                  utf16,
	} {
		t.Run(name, func(t *testing.T) {
			path := writeTemp(t, log)
			wantKept(t, logSample+" -o "+path, path, log, "is a match log")
		})
	}
}

func TestReportNeverOverwritesItsInput(t *testing.T) {
	empty := writeTemp(t, "") // as the agent's log is before its first record
	symlink := filepath.Join(t.TempDir(), "symlink")
	hardLink := filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(empty, symlink), os.Link(empty, hardLink)); err != nil {
		t.Fatal(err)
	}
	for _, output := range []string{empty, symlink, hardLink} {
		wantKept(t, logSample+" "+empty+" -o "+output, empty, "", "one of the logs to read")
	}
}

func TestReportOverwritesOtherFiles(t *testing.T) {
	page := evenping(t.Context(), "report "+logSample).stdout
	for _, content := range []string{"", page + "\n", "{\n  \"v\": \"a\"\n}\n", strings.Repeat("x", 5<<20)} {
		path := writeTemp(t, content)
		got := evenping(t.Context(), "report "+logSample+" -o "+path)
		if after, err := os.ReadFile(path); got != (result{}) || err != nil || string(after) != page {
			t.Errorf("over %.20q: %+v, %v", content, got, err)
		}
	}
}
