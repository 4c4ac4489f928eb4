package doctor

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"evenping/api"
	"evenping/internal/control"
)

// statusAgent answers only with a fixed status.
type statusAgent struct {
	control.Agent

	status api.Status
}

func (a statusAgent) Status() api.Status { return a.status }

func TestAServersWarningIsAFinding(t *testing.T) {
	const warning = "the match is not level"
	socket := filepath.Join(t.TempDir(), "sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	status := api.Status{Servers: []api.Server{{Name: "duel", State: api.OK, Warnings: []string{warning}}}}
	t.Cleanup(control.Serve(listener, statusAgent{status: status}))

	findings := checkAgent(t.Context(), Setup{Agent: api.Client{Socket: socket}}, snapshot{status: status})
	isWarning := func(f Finding) bool { return f.Level == Warn && f.Subject == "duel" && f.Text == warning }
	if !slices.ContainsFunc(findings, isWarning) {
		t.Errorf("%+v", findings)
	}
}

func TestRunningOnTheLastGoodConfigIsAFinding(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	status := api.Status{ConfigError: "max_pign: unknown key"}
	t.Cleanup(control.Serve(listener, statusAgent{status: status}))

	findings := checkAgent(t.Context(), Setup{Agent: api.Client{Socket: socket}}, snapshot{status: status})
	isWarning := func(f Finding) bool {
		return f.Level == Warn && strings.HasSuffix(f.Text, "runs on the last good one: "+status.ConfigError)
	}
	if !slices.ContainsFunc(findings, isWarning) {
		t.Errorf("%+v", findings)
	}
}
