package roster

import (
	"time"
)

// How often the game is asked for the teams.
const (
	// A spectator who starts to play must be noticed soon.
	askWithSpectators = 5 * time.Second
	askWithTeams      = 15 * time.Second
	askWithoutTeams   = 30 * time.Second
)

// After this long without an answer, everyone is taken for a player.
const teamsExpireAfter = time.Minute

// teams is what the game has said about who plays for whom.
type teams struct {
	asked, answered time.Time
	// roles has everyone who was in the game at the time. It is nil if the game tells of no teams.
	roles map[ID]Role
}

func (t *teams) known() bool { return t.roles != nil }

// roleOf takes a newcomer to a team game for a spectator, until the game has been asked about them.
func (t *teams) roleOf(p *Player) Role {
	role, listed := t.roles[p.ID()]
	if p.Spectator || t.known() && !listed {
		role.Spectator = true
	}
	return role
}

// due reports whether it is time to ask again.
func (t *teams) due(players []Player) bool {
	wait := askWithoutTeams
	if t.known() {
		wait = askWithTeams
	}
	var playing, loading int
	for _, p := range players {
		if !p.HasPing {
			loading++
			continue
		}
		playing++
		role, listed := t.roles[p.ID()]
		if t.known() && !listed {
			wait = 0
		} else if role.Spectator {
			wait = min(wait, askWithSpectators)
		}
	}
	// In a map change the game's lists are empty or half filled.
	return playing > loading && time.Since(t.asked) >= wait
}

// update takes in the game's answer: the team of each slot that plays, or nil for no teams.
func (t *teams) update(players []Player, slots map[int]string, err error) {
	t.asked = time.Now()
	if err != nil {
		if time.Since(t.answered) > teamsExpireAfter {
			t.roles = nil
		}
		return
	}
	t.answered = t.asked
	if slots == nil {
		t.roles = nil
		return
	}

	roles := map[ID]Role{}
	for _, p := range players {
		id := p.ID()
		if p.HasPing {
			team := slots[p.Slot]
			roles[id] = Role{Team: team, Spectator: team == ""}
		} else if role, listed := t.roles[id]; listed {
			roles[id] = role // the game leaves out a player who is loading
		}
	}
	t.roles = roles
}
