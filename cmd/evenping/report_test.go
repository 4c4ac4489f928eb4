package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportWritesItsPageOrLeavesEveryFileAlone(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../internal/matchlog/testdata")); err != nil {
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
