package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/state"
	"evenping/rcon"
)

func checkServers(ctx context.Context, p Patient, status api.Status) []Finding {
	saved, _ := state.Load(state.Path(p.Agent.Socket)) // a running agent's status says the same
	refused := map[string]string{}
	for _, s := range status.Servers {
		if s.State == api.Refused {
			refused[s.Name] = s.Error
		}
	}

	findings := make([][]Finding, len(p.Config.Servers))
	var group errgroup.Group
	group.SetLimit(64)
	for i, s := range p.Config.Servers {
		group.Go(func() error {
			findings[i] = checkServer(ctx, s, refused[s.Name], saved.Refusals[s.Rcon])
			return nil
		})
	}
	_ = group.Wait() // failures are findings
	return slices.Concat(findings...)
}

func checkServer(ctx context.Context, s config.Server, refusedNow string, before state.Refusal) []Finding {
	if !s.Game.HasRcon() {
		return []Finding{{OK, s.Name, fmt.Sprintf("its players are the connections to TCP port %d", s.GamePort), ""}}
	}
	password, err := s.Password()
	if err != nil {
		return []Finding{{Fail, s.Name, err.Error(), "put the rcon password there"}}
	}
	if before.Login == s.Login(password) {
		refusedNow = before.Error
	}
	if s.Game.Bans && refusedNow != "" {
		return []Finding{{Fail, s.Name, refusedNow, "mend the password; if you mend it on the server, touch the password file afterwards"}}
	}

	client := rcon.NewClient(s.Game, s.Rcon)
	defer client.Close()
	rows, err := rcon.Retry(ctx, s.Game, func() ([]rcon.Row, error) { return client.Poll(ctx, password) })
	if err != nil {
		return []Finding{{Fail, s.Name, err.Error(), cure(s, err)}}
	}

	findings := []Finding{{OK, s.Name, fmt.Sprintf("rcon answers as %s, with %s", s.Game.Name, count(len(rows), "client")), ""}}
	if n := len(slices.DeleteFunc(rows, func(row rcon.Row) bool { return row.Skip != rcon.Unreadable })); n > 0 {
		findings = append(findings, Finding{Warn, s.Name, count(n, "row") + " of its status cannot be read", "check game; `evenping players --json` shows the rows"})
	}
	hazards, err := rcon.Retry(ctx, s.Game, func() ([]string, error) { return client.Hazards(ctx, password) })
	if err != nil {
		findings = append(findings, Finding{Note, s.Name, "its settings could not be checked: " + err.Error(), "run doctor again"})
	}
	for _, hazard := range hazards {
		findings = append(findings, Finding{Warn, s.Name, hazard, ""})
	}
	return findings
}

func cure(s config.Server, err error) string {
	switch {
	case errors.Is(err, rcon.ErrBanned):
		return "lift the ban at the server's console, with removeip and writeip, and check the password"
	case errors.Is(err, rcon.ErrNoPassword):
		return "set an rcon password on the server, and put the same one in the password file"
	case errors.Is(err, rcon.ErrRefused) && s.Game.Bans:
		return "put the server's rcon password in the password file before you try again: a few bad logins earn a ban"
	case errors.Is(err, rcon.ErrRefused):
		return "put the server's rcon password in the password file"
	case errors.Is(err, rcon.ErrWrongGame):
		return fmt.Sprintf("game is %q: set it to what the server runs", s.Game.Name)
	case errors.Is(err, rcon.ErrMissed):
		return fmt.Sprintf("check that the server runs %s and listens on %s, and that no firewall is in between; some engines also answer a wrong password with silence", s.Game.Name, s.Rcon)
	}
	return ""
}
