package rcon

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Role is a client's part in the match.
type Role struct {
	// Team is empty for a spectator, and in a game without teams.
	Team      string
	Spectator bool
}

// Roles returns the role of each slot that the server tells about. It finds spectators in games
// without teams too, where the server has a way to list them. It returns nil if the server tells nothing.
func (c *Client) Roles(ctx context.Context, password string) (map[int]Role, error) {
	if c.engine.Teams == "" {
		return nil, nil
	}
	if !c.playerList.offered {
		teams, text, err := c.askTeams(ctx, password)
		if err != nil {
			return nil, err
		}
		c.playerList.offered = hasPlayerList(text) && time.Now().After(c.playerList.unusableUntil)
		if !c.playerList.offered {
			return rolesInTeams(teams, c.slotsInGame(text)), nil
		}
	}
	return c.askPlayerList(ctx, password)
}

// slotsInGame are those of the last status, but for any that the reply to the team query shows as loading.
// A map change can begin between the two requests, and must not turn everyone into a spectator.
func (c *Client) slotsInGame(text string) []int {
	if c.engine.teamQuery().loading == nil {
		return c.slots
	}
	loading := c.engine.teamQuery().loading(text)
	return slices.DeleteFunc(slices.Clone(c.slots), func(slot int) bool { return slices.Contains(loading, slot) })
}

// rolesInTeams takes each of the slots that is in no team for a spectator.
func rolesInTeams(teams map[int]string, slots []int) map[int]Role {
	if teams == nil {
		return nil
	}
	roles := map[int]Role{}
	for _, slot := range slots {
		roles[slot] = Role{Spectator: true}
	}
	for slot, team := range teams {
		roles[slot] = Role{Team: team}
	}
	return roles
}

// playerListState is what a Client knows about a server's list of players.
type playerListState struct {
	// offered says that the server has the command. Others would show it to all players as a message.
	offered       bool
	unusableUntil time.Time
}

// askPlayerList leaves the next questions to the team query if the list is of no use.
func (c *Client) askPlayerList(ctx context.Context, password string) (roles map[int]Role, err error) {
	const retryMissingListAfter = time.Hour
	err = c.ask(ctx, &c.commandBackoff, request{
		password: password,
		command:  playerListCommand,
		read: func(r reply) (err error) {
			roles, err = parsePlayerList(r)
			return err
		},
	})
	switch {
	case errors.Is(err, errNoPlayerList):
		c.playerList = playerListState{unusableUntil: time.Now().Add(retryMissingListAfter)}
	case errors.Is(err, errFalseRow):
		c.playerList = playerListState{unusableUntil: time.Now().Add(recheckAfter)}
	}
	return roles, err
}
