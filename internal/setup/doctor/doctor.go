// Package doctor finds what would keep the agent from working, and says how to fix it. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"evenping/api"
	"evenping/internal/config"
)

// Level is how bad a finding is.
type Level string

// The levels. Only Fail means that players are not equalized.
const (
	OK   Level = "ok"
	Note Level = "note"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Finding is the outcome of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	// Fix is empty where there is nothing to do, or Text says it.
	Fix string `json:"fix"`
}

// Setup is what to check.
type Setup struct {
	// Config has no servers if there is a ConfigErr.
	Config    config.Config
	ConfigErr error
	// File is where Config comes from, or empty for flags.
	File string
	// DryRun leaves out the checks of what a dry run does not use.
	DryRun bool
	Agent  api.Client
}

// Check runs every check.
func Check(ctx context.Context, setup Setup) []Finding {
	first := snapshot{at: time.Now()}
	first.status, first.err = setup.Agent.Status(ctx)
	return slices.Concat(
		checkHost(setup, first.err == nil),
		checkConfig(setup),
		checkServers(ctx, setup, first.status),
		checkAgent(ctx, setup, first),
	)
}

func checkHost(setup Setup, agentRuns bool) []Finding {
	if setup.DryRun {
		return checkInterfaceNames(setup)
	}
	return slices.Concat(checkKernel(kernelRelease(), agentRuns), checkDevices(setup), checkFirewall(setup.Config))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
