package api

import (
	"net/netip"
	"time"
)

// Scope narrows a lag to some of a client's traffic. At most one field is set.
type Scope struct {
	Server     string `json:"server,omitempty"`
	Port       uint16 `json:"port,omitempty"`
	AllTraffic bool   `json:"all_traffic,omitempty"`
}

// LagRequest sets a lag, or selects those to clear. Port 0 in Addr is any port.
// If the agent has several servers, clearing without a Player or a Scope keeps the lags of running matches.
type LagRequest struct {
	Addr netip.AddrPort `json:"addr"`
	// Player is a name or a slot, in place of Addr. Without a Scope, a lag that is set is for that player's server.
	Player string `json:"player,omitempty"`
	Scope
	Delay Millis `json:"delay_ms"`
	// For is 0 for a lag that stays until it is cleared.
	For Millis `json:"for_ms,omitempty"`
}

// Lag is a manual delay in force.
type Lag struct {
	Addr netip.AddrPort `json:"addr"`
	// Name is what the player was called, if they were selected by name or slot.
	Name string `json:"name,omitempty"`
	Scope
	Delay   Millis    `json:"delay_ms"`
	Until   time.Time `json:"until,omitzero"`
	Stamped Millis    `json:"stamped_ms"`
	Packets uint64    `json:"packets"`
}

// Action is one of a referee's controls.
type Action string

// The actions.
const (
	Pause  Action = "pause"
	Resume Action = "resume"
	Lock   Action = "lock"
	Unlock Action = "unlock"
)

// MatchRequest applies an Action to one server, or without a name to all.
// If the agent has several servers, a request without a name skips those on which a match is running.
type MatchRequest struct {
	Action Action `json:"action"`
	Server string `json:"server,omitempty"`
	// Target is for Lock. Without it, each server's is locked where it is.
	Target Millis `json:"target_ms,omitempty"`
	// Renew is for Lock without a Target. It moves a lock that is in force to the policy's present target.
	Renew bool `json:"renew,omitempty"`
}

// Match is a server's controls after a MatchRequest.
type Match struct {
	Server string `json:"server"`
	Paused bool   `json:"paused"`
	// LockedAt is 0 when it is not locked.
	LockedAt Millis `json:"locked_at_ms"`

	// WasPaused and WasLockedAt are the controls before the request.
	WasPaused   bool   `json:"was_paused"`
	WasLockedAt Millis `json:"was_locked_at_ms"`
	// PolicyTarget is what a renewed lock would take, or 0 if there is no such target at present.
	PolicyTarget Millis `json:"policy_target_ms"`
	// Announces says that the server is set to tell players of their delays.
	Announces bool `json:"announces"`
	// Warning, unless empty, says why a target that has just been locked may not be the one that was meant.
	Warning string `json:"warning,omitempty"`
	// SkippedFor, unless empty, names the running match because of which the request has not changed this server.
	SkippedFor string `json:"skipped_for_match,omitempty"`
}

// Reloaded counts what a reload has done to the servers.
type Reloaded struct {
	Added    int      `json:"added"`
	Changed  int      `json:"changed"`
	Removed  int      `json:"removed"`
	Kept     int      `json:"kept"`
	Warnings []string `json:"warnings"`
}
