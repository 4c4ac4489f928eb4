package main

import (
	"strings"
	"testing"

	"evenping/api"
)

func TestStatusShowsATakenPort(t *testing.T) {
	const problem = "there is no page for players"
	var out strings.Builder
	printStatus(&out, api.Status{PortErrors: []string{problem}})
	if !strings.Contains(out.String(), "Warning: "+problem) {
		t.Error(out.String())
	}
}
