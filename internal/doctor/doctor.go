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
	// Config has only defaults and flags in it if there is a ConfigErr.
	Config    config.Config
	ConfigErr error
	Agent     api.Client
}

// Check runs every check.
func Check(ctx context.Context, setup Setup) []Finding {
	first := snapshot{at: time.Now()}
	first.status, first.err = setup.Agent.Status(ctx)
	return slices.Concat(
		checkKernel(kernelRelease(), first.err == nil),
		checkDevices(setup.Config),
		checkFirewall(setup.Config),
		checkConfig(setup),
		checkServers(ctx, setup, first.status),
		checkAgent(ctx, setup, first),
	)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
