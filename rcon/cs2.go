package rcon

import (
	"net/netip"
	"strings"
)

var cs2 = dialect{
	newTransport:  newSourceTCP,
	overTCP:       true,
	statusCommand: "status",
	endings:       source.endings,
	parse:         parseCS2,
}

const (
	cs2Banner   = "\n---------players--------"
	cs2FreeSlot = "65535 [NoChan]"
)

// parseCS2 reads rows of: id time ping loss state rate [address] 'name'.
func parseCS2(r reply) ([]Row, error) {
	titles, body, found := findLine(r.text, lineWith("id ", " time ping loss "))
	if !found {
		return nil, ErrWrongGame
	}
	if !strings.Contains(titles, " adr ") {
		return nil, errNoAddresses
	}
	table, found := cutAtEndMark(body, '\'')
	if !found {
		return nil, errCut
	}
	rows, err := allocateRows(table)
	if err != nil {
		return nil, err
	}
	// A game can add lines of its own after the rows, as Deadlock does. They begin with one that has no id.
	var ownLines int
	for table != "" {
		row, rest := cutCS2Row(table)
		id, _ := cutWord(table)
		switch {
		case row.Skip != Unreadable:
			ownLines = 0
		case ownLines > 0 || !isNumber(id):
			ownLines++
		}
		if !strings.HasPrefix(table, cs2FreeSlot) {
			rows = append(rows, row)
		}
		table = rest
	}
	return withoutLastLines(rows, ownLines, r.text), nil
}

// cutCS2Row reads the first row of a table that ends in a line end.
func cutCS2Row(table string) (row Row, rest string) {
	line, rest, _ := strings.Cut(table, "\n")
	figures, _, hasName := strings.Cut(line, " '")
	row, ok := readCS2Figures(figures)
	if !hasName || !ok {
		return unreadable(line), rest
	}
	name, rest := cutCS2Name(table[len(figures)+len(" '"):])
	row.Name = printable(name)
	if row.Skip == Bot {
		row.Skip = botOrTV(row.Name)
	}
	return row, rest
}

// cutCS2Name takes the longest name that it can. A name can hold a quote and a
// line end, but the figures of the next row are too long to fit in one.
func cutCS2Name(text string) (name, rest string) {
	name, rest, _ = strings.Cut(text, "\n")
	var length int // in characters
	for i, character := range text {
		if length > maxSteamName {
			break
		}
		length++
		if character != '\'' {
			continue
		}
		if after, endsLine := strings.CutPrefix(trimLeft(text[i+1:]), "\n"); endsLine {
			name = text[:i+1]
			rest = after
		}
	}
	return strings.TrimSuffix(name, "'"), rest
}

func readCS2Figures(figures string) (row Row, ok bool) {
	id, figures := cutWord(figures)
	clock, figures := cutWord(figures)
	ping, figures := cutWord(figures)
	loss, figures := cutWord(figures)
	state, figures := cutWord(figures)
	_, address := cutWord(figures) // after the rate

	slot, hasSlot := readSlot(id)
	row.Slot = slot
	hasPing := row.setSourceColumns(ping, state, trimLeft(address))
	switch clock {
	case "BOT":
		row.Skip = Bot
	case "[NoChan]":
		row.Skip = Connecting
		if row.Addr.Addr().IsUnspecified() {
			row.Addr = netip.AddrPort{}
		}
	}
	return row, hasSlot && hasPing && isNumber(loss)
}
