package rcon

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// teamQuery is one way to ask a server which slot is on which team.
type teamQuery struct {
	command string
	parse   func(text string) (map[int]string, error)
	// loading, if set, finds the slots that are in no team only because they are loading a map.
	loading func(text string) []int
}

// teamQueries has each query under the name that a game's descriptor gives.
var teamQueries = map[string]*teamQuery{
	"openarena":    {command: "cvarlist g_*TeamClientNumbers", parse: parseOpenArenaTeams},
	"et":           {command: "cvarlist P", parse: parseETTeams, loading: loadingInET},
	"unvanquished": {command: "listCvars P", parse: parseUnvanquishedTeams},
}

// askTeams returns each playing slot's team, or nil if the server tells of no teams. It also returns the reply's text.
func (c *Client) askTeams(ctx context.Context, password string) (teams map[int]string, text string, err error) {
	err = c.ask(ctx, &c.commandBackoff, request{
		password: password,
		command:  c.engine.teamQuery().command,
		read: func(r reply) (err error) {
			text = r.text
			teams, err = c.engine.teamQuery().parse(text)
			return err
		},
	})
	return teams, text, err
}

// cvarlistEnd is in the last lines of a reply to cvarlist.
const cvarlistEnd = " total cvars"

var openArenaTeamList = regexp.MustCompile(`g_(red|blue)TeamClientNumbers "(.*)"`)

// parseOpenArenaTeams reads the two lists of slots. OpenArena shows an empty red team
// as "0" and an empty blue one as a copy of red, so lists that overlap mean no two teams.
func parseOpenArenaTeams(text string) (map[int]string, error) {
	if !strings.Contains(text, cvarlistEnd) {
		return nil, errCut
	}
	teams := map[int]string{}
	for _, match := range openArenaTeamList.FindAllStringSubmatch(text, -1) {
		team := match[1]
		for word := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return !unicode.IsDigit(r) }) {
			slot, err := strconv.Atoi(word)
			if err != nil || teams[slot] != "" {
				return nil, nil
			}
			teams[slot] = team
		}
	}
	if len(teams) == 0 {
		return nil, nil
	}
	return teams, nil
}

var etTeamList = regexp.MustCompile(`\sP +"([-0-3]+)"`)

// parseETTeams reads the variable P, which has a character for each slot.
func parseETTeams(text string) (map[int]string, error) {
	if !strings.Contains(text, cvarlistEnd) {
		return nil, errCut
	}
	return readSlotTeams(etTeamList, text, "axis", "allies"), nil
}

// loadingInET finds the slots with a 0 in P. A spectator has a 3.
func loadingInET(text string) (slots []int) {
	match := etTeamList.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	for slot, team := range match[1] {
		if team == '0' {
			slots = append(slots, slot)
		}
	}
	return slots
}

// readSlotTeams finds a list with a 1 or a 2 for each slot that plays. It returns nil if there is none.
func readSlotTeams(list *regexp.Regexp, text, first, second string) map[int]string {
	match := list.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	teams := map[int]string{}
	for slot, team := range match[1] {
		switch team {
		case '1':
			teams[slot] = first
		case '2':
			teams[slot] = second
		}
	}
	return teams
}
