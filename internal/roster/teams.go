package roster

import (
	"slices"
	"time"

	"evenping/rcon"
)

// The longest wait before the game is asked for the roles again.
const (
	// A spectator who starts to play must be noticed soon.
	askWithSpectators = 5 * time.Second
	askWithRoles      = 15 * time.Second
	askWithoutRoles   = 30 * time.Second
)

const (
	// After this long without an answer, everyone is taken for a player.
	rolesExpireAfter = time.Minute
	// After so many failed requests in a row, a newcomer no longer waits for an answer.
	maxRoleFailures = 2
)

// teams is what the game has said about who plays, and for whom.
type teams struct {
	// offered says that the game can be asked at all.
	offered bool
	// asked is when the last request was sent, and answered when the last one was that got an answer.
	asked, answered time.Time
	failures        int
	// wanted is when somebody last needed a fresh answer.
	wanted time.Time

	// roles has everyone who was in the game at the time. It is nil if the game tells nothing.
	roles map[ID]Role
	// hasTeams says that somebody is in a team, if only a bot.
	hasTeams bool
}

// toldAt is the time of the roles, or zero if there are none.
func (t *teams) toldAt() time.Time {
	if t.roles == nil {
		return time.Time{}
	}
	return t.answered
}

// expectsAnswer reports whether the game is likely to tell a newcomer's role when it is next asked.
func (t *teams) expectsAnswer() bool {
	return t.offered && t.failures < maxRoleFailures && (t.answered.IsZero() || t.roles != nil)
}

// roleOf does not guess while the game can be asked: a caster must not count for a player in the meantime.
func (t *teams) roleOf(p *Player) Role {
	role, listed := t.roles[p.ID()]
	switch {
	case p.Spectator:
		role.Spectator = true
	case listed:
	case t.expectsAnswer():
		role.Unknown = true
	case t.hasTeams:
		role.Spectator = true // as every newcomer to a team game is
	}
	return role
}

// due reports whether the game must be asked now.
func (t *teams) due(players []Player) bool {
	if !t.offered || len(players) == 0 {
		return false
	}
	isNewcomer := func(p Player) bool { return p.HasPing && t.roleOf(&p).Unknown }
	if t.asked.IsZero() || t.wanted.After(t.asked) || slices.ContainsFunc(players, isNewcomer) {
		return true
	}

	watches := func(p Player) bool { return p.HasPing && t.roleOf(&p).Spectator }
	wait := askWithRoles
	if t.roles == nil {
		wait = askWithoutRoles
	} else if slices.ContainsFunc(players, watches) {
		wait = askWithSpectators
	}
	return time.Since(t.asked) >= wait && mostAreInGame(players)
}

// worthAsking reports whether a request that nothing else needs should go to the roles.
func (t *teams) worthAsking(players []Player) bool {
	return t.roles != nil && time.Since(t.asked) >= askWithSpectators && mostAreInGame(players)
}

// mostAreInGame is false in a map change, when the game's lists are empty or half filled.
func mostAreInGame(players []Player) bool {
	inGame := 0
	for i := range players {
		if players[i].HasPing {
			inGame++
		}
	}
	return 2*inGame > len(players)
}

// update takes in the game's answer to a request that was sent at the given time.
func (t *teams) update(players []Player, asked time.Time, slots map[int]rcon.Role, err error) {
	t.asked = asked
	if err != nil {
		t.failures++
		if time.Since(t.answered) > rolesExpireAfter {
			t.setRoles(players, nil)
		}
		return
	}
	t.failures = 0
	t.answered = asked
	t.setRoles(players, slots)
}

func (t *teams) setRoles(players []Player, slots map[int]rcon.Role) {
	t.hasTeams = false
	if slots == nil {
		t.roles = nil
		return
	}

	roles := map[ID]Role{}
	for _, p := range players {
		id := p.ID()
		// A game leaves out a player who is loading, or lists them in no team.
		if told, ok := slots[p.Slot]; ok && (p.HasPing || !told.Spectator) {
			roles[id] = Role{Team: told.Team, Spectator: told.Spectator}
		} else if role, listed := t.roles[id]; listed {
			roles[id] = role
		}
		t.hasTeams = t.hasTeams || roles[id].Team != ""
	}
	for _, told := range slots {
		t.hasTeams = t.hasTeams || told.Team != ""
	}
	t.roles = roles
}
