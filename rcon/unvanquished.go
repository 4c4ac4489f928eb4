package rcon

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	unvanquishedEnd = "(end server status)"
	// Unvanquished refuses in a datagram of its own kind.
	unvanquishedError = outOfBand + "error\n"
)

var unvanquished = dialect{
	newTransport: newUnvanquishedUDP,
	password: passwordRules{
		forbidden:        ` "\`,
		forbiddenInWords: "a space or a quote or a backslash",
		hasComments:      true,
	},
	answers:       unvanquishedAnswers,
	statusCommand: "status",
	endings:       []string{unvanquishedEnd + "\n"},
	parse:         parseUnvanquished,
}

// The engine does not answer a command without output.
func newUnvanquishedUDP(addr string) transport {
	return newUDP(addr, func(u *udp, req request) error {
		packet := outOfBand + "rcon " + req.password + " " + req.command
		if req.printsNothing {
			return u.send(packet)
		}
		return u.command(packet, quakePrint, req)
	})
}

var unvanquishedAnswers = []fixedAnswer{
	{unvanquishedError + "Bad password", ErrRefused},
	{unvanquishedError + "rcon.server.password not set", fmt.Errorf(
		"%w; set rcon.server.password on the server", ErrNoPassword)},
	{unvanquishedError + "Weak security", fmt.Errorf(
		"%w: it takes only encrypted rcon; set rcon.server.secure to 0", ErrRefused)},
}

// parseUnvanquished reads rows of: slot score ping address qport name.
//
// A name can hold line ends, and be long enough to hold a whole row. Only
// the number of players in the preamble shows that, and the reply is then refused.
func parseUnvanquished(r reply) ([]Row, error) {
	countLine, body, _ := findLine(r.text, lineWith("players: ", " / "))
	countText, _ := cutWord(strings.TrimPrefix(countLine, "players:"))
	count, hasCount := readSlot(countText)
	_, body, hasHeader := findLine(body, lineWith("num ", " connection address "))
	if !hasCount || !hasHeader {
		return nil, ErrWrongGame
	}
	end := strings.LastIndex(body, "\n"+unvanquishedEnd)
	if end < 0 {
		return nil, errCut
	}
	_, table, _ := strings.Cut(body[:end+1], "\n") // after the rule
	rows, err := allocateRows(table)
	if err != nil {
		return nil, err
	}
	namesHaveLineEnds := strings.Count(table, "\n") > count
	for line := range strings.Lines(table) {
		row := readUnvanquishedRow(strings.TrimSuffix(line, "\n"))
		if row.Skip != Unreadable || !namesHaveLineEnds {
			rows = append(rows, row)
		}
	}
	if len(rows) != count {
		return nil, fmt.Errorf("%w: the reply has %d rows for %d players", ErrMissed, len(rows), count)
	}
	return checkOrder(rows)
}

func readUnvanquishedRow(line string) Row {
	const qportOffset = len("num score connection address                ")
	slotText, rest := cutWord(line)
	score, rest := cutWord(rest)
	connection, rest := cutWord(rest)
	address, rest := cutWord(rest)
	qportText, name := cutWord(rest)

	slot, hasSlot := readSlot(slotText)
	qport, hasQport := number(qportText)
	isPadded := len(line)-len(trimLeft(rest)) >= qportOffset
	if !hasSlot || !isNumber(score) || !isPingOrState(connection) || !hasQport || !isPadded {
		return unreadable(line)
	}
	ping, hasPing := readPing(connection)
	row := Row{
		Slot:     slot,
		Name:     printable(withoutColours(name, quake3Colour)),
		Ping:     ping,
		Qport:    uint16(qport),
		HasQport: true,
	}
	row.setAddress(address, quake3NoPing)
	switch {
	case isBotAddress(address):
		row.Skip = Bot
	case connection == "ZOMBIE":
		row.Skip = Gone
	case !hasPing && row.Skip == "":
		row.Skip = Connecting
	}
	return row
}

var unvanquishedTeamList = regexp.MustCompile(`(?m)^ +P +\S+ "([-0-2]+)\^\*"`)

// parseUnvanquishedTeams reads the variable P, which has a character for each slot.
func parseUnvanquishedTeams(text string) (map[int]string, error) {
	if !strings.HasSuffix(text, " cvars\n") { // their number
		return nil, errCut
	}
	return readSlotTeams(unvanquishedTeamList, text, "aliens", "humans"), nil
}
