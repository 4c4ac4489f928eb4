package api

import (
	"context"
	"net/http"
	"net/netip"
)

// NamesRoute takes GET, and the others POST.
const (
	NamesRoute  = "/v1/names"
	NameRoute   = "/v1/name"
	UnnameRoute = "/v1/unname"
)

// Identity is what a referee says of a client. A field that is not set leaves that to the config file and the game.
type Identity struct {
	Name string `json:"name,omitempty"`
	// Team counts only where the game tells no teams.
	Team string `json:"team,omitempty"`
	// Spectator, if false, overrides the config file. It does not override the game.
	Spectator *bool `json:"spectator,omitempty"`
}

// NameRequest selects a client as an ExemptRequest does. Only the fields of Identity that are set change.
// If the agent has several servers, an Addr without a Server skips those on which a match is running.
type NameRequest struct {
	Server string         `json:"server,omitempty"`
	Player string         `json:"player,omitempty"`
	Addr   netip.AddrPort `json:"addr,omitzero"`
	Identity
}

// NamedClient is an address to which a referee has given an Identity.
type NamedClient struct {
	Server string `json:"server"`
	// Addr has port 0 for any port.
	Addr netip.AddrPort `json:"addr"`
	Identity
}

// Name gives a client a name, a team or the role of a spectator, and returns the result on each server.
func (c Client) Name(ctx context.Context, request NameRequest) ([]NamedClient, error) {
	return call[[]NamedClient](ctx, c, http.MethodPost, NameRoute, request)
}

// Unname forgets all that Name has given a client, and returns it. It ignores the request's Identity.
func (c Client) Unname(ctx context.Context, request NameRequest) ([]NamedClient, error) {
	return call[[]NamedClient](ctx, c, http.MethodPost, UnnameRoute, request)
}

// Names lists a referee's names on all servers. Those of the config file are not listed.
func (c Client) Names(ctx context.Context) ([]NamedClient, error) {
	return call[[]NamedClient](ctx, c, http.MethodGet, NamesRoute, nil)
}
