package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// event is a line of `go test -json`. Test is empty if it is about a whole package.
type event struct {
	Action, Package, Test, Output string
}

// report prints what `go test` would, and counts the results.
type report struct {
	out     io.Writer
	verbose bool
	// pending is the output of tests that have not ended. It is shown unless they pass.
	pending []event

	passed          int
	failed, skipped []string
}

// follow reads events to their end. It returns an error unless some test has run, and all have passed.
func follow(events io.Reader, out io.Writer, verbose bool) error {
	r := report{out: out, verbose: verbose}
	lines := bufio.NewReader(events)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return r.verdict()
		}
		var e event
		if err := json.Unmarshal(line, &e); err != nil {
			e = event{Action: "output", Output: string(line)}
		}
		r.add(e)
	}
}

func (r *report) add(e event) {
	switch {
	case e.Output != "":
		r.addOutput(e)
	case e.Action == "pass" && e.Test != "":
		r.passed++
		r.flush(e, io.Discard)
	case e.Action == "skip" && e.Test != "":
		r.skipped = append(r.skipped, e.Package+" "+e.Test)
		r.flush(e, r.out)
	case e.Action == "fail":
		r.failed = append(r.failed, strings.TrimSpace(e.Package+" "+e.Test))
		r.flush(e, r.out)
	}
}

func (r *report) addOutput(e event) {
	switch {
	case strings.HasPrefix(e.Output, "=== "), e.Output == "PASS\n", strings.HasSuffix(e.Output, "[no test files]\n"):
	case r.verbose || e.Test == "":
		fmt.Fprint(r.out, e.Output)
	default:
		r.pending = append(r.pending, e)
	}
}

// flush writes the output of what has ended. A package's end covers the tests that a panic or a timeout cut short.
func (r *report) flush(end event, out io.Writer) {
	r.pending = slices.DeleteFunc(r.pending, func(e event) bool {
		ended := e.Package == end.Package && (end.Test == "" || e.Test == end.Test)
		if ended {
			fmt.Fprint(out, e.Output)
		}
		return ended
	})
}

func (r *report) verdict() error {
	fmt.Fprintf(r.out, "%d tests and subtests passed\n", r.passed)
	var problems []error
	if len(r.failed) > 0 {
		problems = append(problems, fmt.Errorf("these failed:\n\t%s", strings.Join(r.failed, "\n\t")))
	}
	if len(r.skipped) > 0 {
		problems = append(problems, fmt.Errorf("these were skipped:\n\t%s", strings.Join(r.skipped, "\n\t")))
	}
	if len(problems) == 0 && r.passed == 0 {
		return errors.New("no test was selected")
	}
	return errors.Join(problems...)
}
