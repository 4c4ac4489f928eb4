package api

import (
	"context"
	"net/http"
	"net/url"
)

// RosterRoute takes POST, with a server's name after it. It is also the only route of the listener for plugins.
const RosterRoute = "/v1/roster/"

// Roster is all the humans on a server, as a game's plugin or a bot knows them. It replaces the one before.
type Roster struct {
	Players []RosterPlayer `json:"players"`
	Map     string         `json:"map,omitempty"`
}

// RosterPlayer is one of them. Only Addr is needed.
type RosterPlayer struct {
	// Addr is IP or IP:PORT.
	Addr      string `json:"addr"`
	Name      string `json:"name,omitempty"`
	Team      string `json:"team,omitempty"`
	Spectator bool   `json:"spectator,omitempty"`
	// Ping is the game's own, with our delay in it. It must be an average over no more than the last 3 s.
	Ping *Millis `json:"ping_ms,omitempty"`
}

// RosterAccepted is the answer to a Roster.
type RosterAccepted struct {
	Players int `json:"players"`
}

// PushRoster tells the agent who is on a server that has roster = "push". Call it every second or two.
func (c Client) PushRoster(ctx context.Context, server string, roster Roster) (RosterAccepted, error) {
	return call[RosterAccepted](ctx, c, http.MethodPost, RosterRoute+url.PathEscape(server), roster)
}
