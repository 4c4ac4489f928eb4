package agent

import (
	"fmt"

	"evenping/api"
	"evenping/internal/roster"
)

// PushRoster gives a server its players.
func (a *agent) PushRoster(name string, pushed api.Roster) (api.RosterAccepted, error) {
	s := a.serverNamed(name)
	if s == nil {
		return api.RosterAccepted{}, api.BadRequest(fmt.Sprintf("no server is named %q; see `evenping status`", name))
	}
	source, ok := s.source.(*roster.Pushed)
	if !ok {
		return api.RosterAccepted{}, api.BadRequest(fmt.Sprintf(`%s takes no pushed roster: set roster = "push"`, name))
	}
	if err := source.Push(pushed); err != nil {
		return api.RosterAccepted{}, err
	}
	return api.RosterAccepted{Players: len(pushed.Players)}, nil
}

// PushToken returns the token that may push a server's roster, or "" if there is none.
func (a *agent) PushToken(name string) string {
	s := a.serverNamed(name)
	if s == nil {
		return ""
	}
	token, _ := s.login.Load().Token() // the log and doctor tell of a bad file
	return token
}

func (a *agent) serverNamed(name string) *server {
	for _, s := range a.currentServers() {
		if s.config.Name == name {
			return s
		}
	}
	return nil
}
