// Package compat checks, from outside the binary, that it keeps what was released: its commands, flags,
// JSON, metrics and socket routes, and the files that users have stored. See testdata/README.md.
package compat

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

const ms = time.Millisecond

var record = flag.Bool("record", false, "write testdata from the binary under test, which must be the released one")

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// parallel runs the tests in turn while recording, since some read what others record.
func parallel(t *testing.T) {
	if !*record {
		t.Parallel()
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(data)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

// released returns a file of testdata.
func released(t *testing.T, name string) string {
	t.Helper()
	return readFile(t, filepath.Join("testdata", name))
}

// keep stores a file in testdata, if the test is recording.
func keep(t *testing.T, name, text string) {
	t.Helper()
	if *record {
		rig.Must(t, os.WriteFile(filepath.Join("testdata", name), []byte(text), 0o644))
	}
}

// wantReleasedLines fails for each line of a recorded list that is not among the present ones. More may be added.
func wantReleasedLines(t *testing.T, name string, present []string) {
	t.Helper()
	present = slices.Compact(slices.Sorted(slices.Values(present)))
	keep(t, name, strings.Join(present, "\n")+"\n")

	// An empty list yields one empty line, and so fails too.
	for line := range strings.SplitSeq(strings.TrimSpace(released(t, name)), "\n") {
		if !slices.Contains(present, line) {
			t.Errorf("%s: %q was released, and is gone", name, line)
		}
	}
}
