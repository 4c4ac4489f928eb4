package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"evenping/api"
	"evenping/balancer"
)

// The agent reads the kernel's counters once a second.
const watchFor = 2200 * time.Millisecond

// checkAgent compares two looks at a running agent, to see that packets are matched now.
func checkAgent(ctx context.Context, p Patient, before api.Status, err error, began time.Time) []Finding {
	const subject = "agent"
	if errors.Is(err, api.ErrNotRunning) {
		return []Finding{{Note, subject, "it is not running, so players' packets are not checked", "start it, and run doctor again while somebody plays"}}
	}
	var now api.Status
	if err == nil {
		select {
		case <-ctx.Done():
		case <-time.After(watchFor - time.Since(began)):
		}
		now, err = p.Agent.Status(ctx)
	}
	if err != nil {
		return []Finding{{Warn, subject, err.Error(), "players' packets are checked only if doctor can ask the agent"}}
	}

	findings := []Finding{{OK, subject, "version " + now.Version + " is running", ""}}
	if now.ConfigError != "" {
		findings = append(findings, Finding{Warn, subject, "it has refused its last reload: " + now.ConfigError, "mend the file, and run `evenping reload`"})
	}
	for _, d := range now.Devices {
		findings = append(findings, checkHolding(d)...)
	}
	running, earlier := byName(now.Servers), byName(before.Servers)
	for _, s := range p.Config.Servers {
		if _, ok := running[s.Name]; !ok {
			findings = append(findings, Finding{Fail, s.Name, "the running agent does not have this server", "run `evenping reload`"})
		}
	}
	for _, s := range now.Servers {
		findings = append(findings, checkMatching(earlier[s.Name], s)...)
	}
	return findings
}

func byName(servers []api.Server) map[string]api.Server {
	named := make(map[string]api.Server, len(servers))
	for _, s := range servers {
		named[s.Name] = s
	}
	return named
}

func checkHolding(d api.Device) (findings []Finding) {
	if d.Fault != "" {
		findings = append(findings, Finding{Fail, d.Name, "delays are not applied: " + d.Fault, "undo what has changed the device; the agent tries to repair it every 10 s"})
	}
	if d.Repairs > 0 {
		findings = append(findings, Finding{Warn, d.Name, "the agent has had to make " + count(int(d.Repairs), "repair"), "its log says when: find what else changes this device's qdiscs and filters"})
	}
	if missed := d.Shortened + d.Unheld + d.Unlearned + d.Dropped; missed > 0 {
		findings = append(findings, Finding{
			Warn, d.Name, fmt.Sprintf("%s did not get their delay, and %d of them were dropped", count(int(missed), "packet"), d.Dropped),
			"if that goes on, look for a flood or a full link, and restart the agent if servers were added",
		})
	}
	return findings
}

func checkMatching(before, now api.Server) (findings []Finding) {
	if now.State == api.Down || now.State == api.Refused {
		return []Finding{{Fail, now.Name, fmt.Sprintf("for the agent it is %s: %s", now.State, now.Error), "if rcon answers doctor, check that the agent's user can read the password, and reload"}}
	}
	packets, matched := map[int]uint64{}, 0
	for _, p := range before.Players {
		packets[p.Slot] = p.Packets
	}
	for _, p := range now.Players {
		who := fmt.Sprintf("slot %d (%s): ", p.Slot, p.Addr.Addr())
		switch {
		case p.Reason == api.NotDelayable:
			findings = append(findings, Finding{Fail, now.Name, who + p.Note, "the game must see the player's own address, as packets leave the named interface with it"})
		case p.Reason == string(balancer.NotApplied):
			findings = append(findings, Finding{Fail, now.Name, who + p.Note, rivalsFix})
		case p.Packets > packets[p.Slot]:
			matched++
		}
	}
	if matched > 0 {
		return append(findings, Finding{OK, now.Name, fmt.Sprintf("packets are matched for %d of %s", matched, count(len(now.Players), "player")), ""})
	}
	if findings == nil {
		return []Finding{{Note, now.Name, "no packets to a player were seen just now", "run doctor again while somebody plays; if somebody does, check interface and game_port"}}
	}
	return findings
}
