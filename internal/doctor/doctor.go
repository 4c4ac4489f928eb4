// Package doctor finds what would keep the agent from working, and says how to mend it. It changes nothing.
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

// Patient is what to examine.
type Patient struct {
	// Config has only defaults and flags in it if there is a ConfigErr.
	Config    config.Config
	ConfigErr error
	Agent     api.Client
}

// Examine runs every check.
func Examine(ctx context.Context, p Patient) []Finding {
	began := time.Now()
	status, agentErr := p.Agent.Status(ctx)
	findings := slices.Concat(checkKernel(agentErr == nil), checkDevices(p.Config), checkConfig(p), checkServers(ctx, p, status))
	return append(findings, checkAgent(ctx, p, status, agentErr, began)...)
}

func checkConfig(p Patient) (findings []Finding) {
	const subject = "config"
	if p.ConfigErr != nil {
		return []Finding{{Fail, subject, p.ConfigErr.Error(), "mend that, and run doctor again to check the servers"}}
	}
	if n := len(p.Config.Servers); n == 0 {
		findings = append(findings, Finding{Note, subject, "it has no server, so there is only manual lag", "add a [[server]] to " + config.DefaultPath})
	} else {
		findings = append(findings, Finding{OK, subject, count(n, "server"), ""})
	}
	for _, warning := range p.Config.Warnings {
		findings = append(findings, Finding{Warn, subject, warning, "write that value into the file"})
	}

	seen := map[string]bool{"": true}
	for _, s := range p.Config.Servers {
		if !seen[s.PasswordFile] {
			findings = append(findings, checkPasswordFile(s.PasswordFile)...)
		}
		if seen[s.PasswordFile] = true; !seen["game "+s.Game.Name] {
			for _, warning := range s.Game.Warnings {
				findings = append(findings, Finding{Note, s.Game.Name, warning, ""})
			}
		}
		seen["game "+s.Game.Name] = true
	}
	return findings
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
