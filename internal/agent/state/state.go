// Package state keeps what must outlast a restart of the agent.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"evenping/api"
	"evenping/internal/discovery"
	"evenping/internal/referee"
	"evenping/internal/roster"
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
	Rosters map[string]Roster `json:"rosters,omitempty"`
}

// Roster is a server's players at one time.
type Roster struct {
	Origin
	At      time.Time `json:"at"`
	Players []Player  `json:"players"`
}

// Origin says where and how players were found and measured.
type Origin struct {
	Game   string     `json:"game"`
	Addr   netip.Addr `json:"game_addr,omitzero"`
	Port   uint16     `json:"game_port"`
	Roster string     `json:"roster"`
	Source string     `json:"ping_source"`
}

// Player is what need not be found out again.
type Player struct {
	// Addr is as the player was listed, and Flow is where their packets went.
	Addr netip.AddrPort `json:"addr"`
	Flow netip.AddrPort `json:"flow,omitzero"`
	Slot int            `json:"slot"`
	Name string         `json:"name"`
	// Form is the one that their packets have proved, if those are read in user space.
	Form string `json:"form,omitempty"`
	// Their base lies from Low to High, unless both are 0.
	Low  api.Millis `json:"low_ms,omitempty"`
	High api.Millis `json:"high_ms,omitempty"`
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
