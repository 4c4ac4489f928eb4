package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// These types are not package api's, so that a field which is renamed there is missed here.

type status struct {
	Devices []struct{ Name, Backend, Why string }
	Servers []server
	Lags    []lag
}

type server struct {
	Name, State, Error, Game, Policy string
	Paused, Locked                   bool
	Target                           float64 `json:"target_ms"`
	Polls                            int
	Players                          []player
}

type player struct {
	Team, Source, Reason string
	Target               float64 `json:"target_ms"`
	Added                float64 `json:"added_ms"`
}

type lag struct {
	Addr, Server string
	Port         int
	AllTraffic   bool    `json:"all_traffic"`
	Delay        float64 `json:"delay_ms"`
	Until        time.Time
}

func readStatus(t *testing.T, agent *rig.Agent) (s status) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(agent.Command("status --json")), &s))
	return s
}

// awaitStatus returns the first status for which check reports no error.
func awaitStatus(t *testing.T, agent *rig.Agent, check func(status) []error) (s status) {
	t.Helper()
	rig.Eventually(t, settleLimit, func() error {
		time.Sleep(400 * ms) // each look starts a process
		s = readStatus(t, agent)
		return errors.Join(check(s)...)
	})
	return s
}

// server returns the zero value if there is none of that name.
func (s status) server(name string) server {
	for _, candidate := range s.Servers {
		if candidate.Name == name {
			return candidate
		}
	}
	return server{}
}

// player returns the zero value until the server has been polled.
func (s server) player(slot int) player {
	if slot >= len(s.Players) {
		return player{}
	}
	return s.Players[slot]
}

func equal[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

// near is for milliseconds that come from a measurement.
func near(what string, got, want float64) error {
	if math.Abs(got-want) > 4 {
		return fmt.Errorf("%s: got %v ms, want about %v", what, got, want)
	}
	return nil
}
