package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportFindsTheDefaultLogOfAnAgentThatHasStopped(t *testing.T) {
	dir := t.TempDir()
	text := marks(t, matchAt(18, "aa", "final", "duel"))
	if err := os.WriteFile(filepath.Join(dir, "control.match.jsonl"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got := evenping(t.Context(), "report --json --socket "+filepath.Join(dir, "control.sock"))
	if !strings.HasPrefix(got.stdout, `{"matches":[{"id":"aa"`) {
		t.Errorf("%+v", got)
	}
}
