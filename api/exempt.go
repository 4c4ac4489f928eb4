package api

import (
	"context"
	"net/http"
	"net/netip"
)

// These routes take POST.
const (
	ExemptRoute   = "/v1/exempt"
	UnexemptRoute = "/v1/unexempt"
)

// ExemptRequest selects a client by Player or by Addr, on one server or without a name on any.
// If the agent has several servers, an Addr without a name skips those on which a match is running.
type ExemptRequest struct {
	Server string `json:"server,omitempty"`
	// Player is the name or the slot of somebody who is on the server.
	Player string `json:"player,omitempty"`
	// Addr has port 0 for any port.
	Addr netip.AddrPort `json:"addr,omitzero"`
}

// Exemption is a client whom a referee has taken out of balancing: they get no delay, and do not count for the target.
type Exemption struct {
	Server string `json:"server"`
	// Addr has port 0 for any port.
	Addr netip.AddrPort `json:"addr"`
	// Name is what the player was called, if they were selected by name or slot.
	Name string `json:"name,omitempty"`
}

// Exempt takes a client out of balancing, and returns the exemption on each server.
func (c Client) Exempt(ctx context.Context, request ExemptRequest) ([]Exemption, error) {
	return call[[]Exemption](ctx, c, http.MethodPost, ExemptRoute, request)
}

// Unexempt ends a client's exemptions, and returns them.
func (c Client) Unexempt(ctx context.Context, request ExemptRequest) ([]Exemption, error) {
	return call[[]Exemption](ctx, c, http.MethodPost, UnexemptRoute, request)
}
