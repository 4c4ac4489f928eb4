package rcon

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// playerListCommand belongs to OpenArena's admin system. It gives a letter for each client's role.
const playerListCommand = "!listplayers"

var (
	errNoPlayerList = fmt.Errorf("%w: the server does not know %s", ErrMissed, playerListCommand)
	errFalseRow     = fmt.Errorf("%w: a player's name imitates a row of %s", ErrMissed, playerListCommand)
)

// The list has colour codes only with com_ansiColor.
var (
	playerListHeader = regexp.MustCompile(`^(?:\^3)?!listplayers: (?:\^7)?(\d{1,3}) players connected:\n`)
	playerListRow    = regexp.MustCompile(`(?m)^ ?(\d{1,3}) (?:\^\d)?([FRBSC])(?:\^7)? -?\d+ .*\(\*`)
)

// A client who is still connecting has the letter C, and no role.
var roleLetters = map[string]Role{"F": {}, "R": {Team: "red"}, "B": {Team: "blue"}, "S": {Spectator: true}}

// hasPlayerList knows OpenArena and its mods by their reply to the team query.
func hasPlayerList(teamsReply string) bool { return openArenaTeamList.MatchString(teamsReply) }

// parsePlayerList refuses a list with a row too many or out of order, since a name can contain a line end.
func parsePlayerList(r reply) (map[int]Role, error) {
	text := r.text
	for _, boundary := range slices.Backward(r.boundaries) {
		text = text[:boundary] + "\n" + text[boundary:] // a full datagram can lose its line end
	}
	header := playerListHeader.FindStringSubmatch(text)
	rows := playerListRow.FindAllStringSubmatch(text, -1)
	if header == nil && len(rows) > 0 {
		return nil, errDisorder
	}
	if header == nil {
		return nil, errNoPlayerList
	}

	count, _ := strconv.Atoi(header[1]) // digits
	switch {
	case len(rows) < count:
		return nil, errCut
	case len(rows) > count:
		return nil, errFalseRow
	}
	roles := map[int]Role{}
	lastSlot := -1
	for _, row := range rows {
		slot, _ := strconv.Atoi(row[1]) // digits
		if slot <= lastSlot {
			return nil, errFalseRow
		}
		lastSlot = slot
		if role, told := roleLetters[row[2]]; told {
			roles[slot] = role
		}
	}
	return roles, nil
}
