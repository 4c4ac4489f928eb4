// Package state keeps what must outlast a restart of the agent.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"evenping/internal/discovery"
	"evenping/internal/referee"
	"evenping/internal/roster"
	"evenping/internal/server"
)

// Fields may be added within a version.
const version = 1

// State is the whole file.
type State struct {
	Version int `json:"version"`
	referee.Saved
	// Refusals are by the server's rcon address.
	Refusals map[string]roster.Refusal `json:"refusals,omitempty"`
	// Containers were in use at the time ContainersAt. They have their rcon passwords.
	Containers   discovery.Containers `json:"containers,omitempty"`
	ContainersAt time.Time            `json:"containers_at,omitzero"`
	// Rosters are by the server's name. They are saved only when the agent exits.
	Rosters map[string]server.Handover `json:"rosters,omitempty"`
}

// CarriedBy returns what a server that starts takes from the state.
func (s State) CarriedBy(name string) server.Carried {
	return server.Carried{
		Controls: s.ControlsOf(name),
		Rulings:  referee.Rulings{Exemptions: s.Exemptions, Names: s.Names},
		Players:  s.Rosters[name],
	}
}

// Path is beside the socket. By default that is in /run, so last week's lock does not outlast a reboot.
func Path(socket string) string {
	return strings.TrimSuffix(socket, filepath.Ext(socket)) + ".state.json"
}

// Load returns the zero State if there is no file.
func Load(path string) (s State, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, nil
	}
	if err != nil {
		return State{}, err
	}
	if err := json.Unmarshal(data, &s); err != nil {
		return State{}, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if s.Version != version {
		return State{}, fmt.Errorf("%s has version %d, and this agent reads %d", path, s.Version, version)
	}
	return s, nil
}

// Save replaces the file as a whole, or removes it when there is nothing to keep.
func (s State) Save(path string) error {
	if s.IsEmpty() && len(s.Refusals)+len(s.Containers)+len(s.Rosters) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	s.Version = version
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
