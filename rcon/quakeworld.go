package rcon

import (
	"fmt"
	"strings"
)

var quakeworld = dialect{
	newTransport: newMvdsvUDP,
	answers: []fixedAnswer{
		{"Bad rcon_password", errMvdsvRefused},
		{"\nbanned", fmt.Errorf("%w; lift that with removeip", ErrBanned)},
	},
	refusesWhenBusy: true, // over its rate limit
	statusCommand:   "status",
	endings:         []string{"\n\n"},
	parse:           parseQuakeWorld,
}

// parseQuakeWorld reads two to four lines for each client: its figures, its address,
// the address that a proxy reports for it, and its state. A name has no line end.
func parseQuakeWorld(r reply) ([]Row, error) {
	_, body, hasHeader := findLine(r.text, lineWith("name ", " ping frags "))
	_, body, _ = findLine(body, lineWith("real ip", ""))
	_, body, hasRule := findLine(body, lineWith("---", ""))
	if !hasHeader || !hasRule {
		return nil, ErrWrongGame
	}
	rows, err := allocateRows(body)
	if err != nil {
		return nil, err
	}
	for !strings.HasPrefix(body, "\n") {
		if body == "" {
			return unterminated(r, rows)
		}
		line, rest, whole := strings.Cut(body, "\n")
		if !whole {
			return nil, errCut
		}
		row, ok := readQuakeWorldFigures(line)
		if ok {
			rest = row.readQuakeWorldDetails(rest)
		} else {
			row = unreadable(line)
		}
		rows = append(rows, row)
		body = rest
	}
	return rows, nil
}

// readQuakeWorldFigures reads: name ping frags id [(s)].
func readQuakeWorldFigures(line string) (row Row, ok bool) {
	line, row.Spectator = strings.CutSuffix(trimRight(line), " (s)")
	line, id := cutLastWord(line)
	line, frags := cutLastWord(line)
	name, ping := cutLastWord(line)

	var hasPing, hasSlot bool
	row.Name = printable(fromQuakeFont(name))
	row.Ping, hasPing = readPing(ping)
	row.Slot, hasSlot = readSlot(fromQuakeFont(id))
	return row, hasSlot && hasPing && isNumber(frags)
}

// readQuakeWorldDetails reads the lines after a client's figures, and returns the text after them.
func (row *Row) readQuakeWorldDetails(text string) (rest string) {
	address, rest := cutOneWordLine(text)
	row.setAddress(address, quake3NoPing)
	state, rest := cutOneWordLine(rest)
	if strings.ContainsAny(state, ".:") { // the address from a proxy
		state, rest = cutOneWordLine(rest)
	}
	switch {
	case state == "ZOMBIE":
		row.Skip = Gone
	case state == "CONNECTING" && row.Addr.IsValid():
		row.Skip = Connecting
	}
	return rest
}

// cutOneWordLine takes the first line of text if it is a single word.
func cutOneWordLine(text string) (word, rest string) {
	line, rest, whole := strings.Cut(text, "\n")
	word = trimRight(line)
	if !whole || word == "" || strings.Contains(word, " ") {
		return "", text
	}
	return word, rest
}

// fromQuakeFont undoes the font's second colour, which is the top bit, and its gold digits and brackets.
func fromQuakeFont(text string) string {
	const (
		gold      = "[]0123456789"
		goldStart = 0x10
	)
	plain := []byte(text)
	for i, c := range plain {
		c &= 0x7f
		if goldStart <= c && int(c) < goldStart+len(gold) {
			c = gold[c-goldStart]
		}
		plain[i] = c
	}
	return string(plain)
}
