// Package goapi checks that a program written against the released Go packages still builds and works.
package goapi

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	// Importing them has the go command fetch what they need, and keeps it from reusing a stale test result.
	_ "evenping/balancer"
	_ "evenping/bpf"
	_ "evenping/loader"
	_ "evenping/rcon"
)

func TestAProgramForTheReleasedAPIBuildsAndRuns(t *testing.T) {
	repository, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	module := t.TempDir()
	if err := os.CopyFS(module, os.DirFS("testdata/program")); err != nil {
		t.Fatal(err)
	}

	// The program's module starts as a copy of ours, so that it needs no version that is not downloaded yet.
	run(t, repository, "cp", "go.mod", "go.sum", module)
	run(t, module, "go", "mod", "edit",
		"-module=example.org/program", "-require=evenping@v0.0.0", "-replace=evenping="+repository)

	if output := run(t, module, "go", "run", "."); output != "ok\n" {
		t.Errorf("the program printed %q", output)
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
