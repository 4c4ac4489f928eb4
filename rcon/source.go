package rcon

import (
	"errors"
	"strings"
)

var source = dialect{
	newTransport:  newSourceTCP,
	overTCP:       true,
	statusCommand: "status",
	endings:       []string{"\n#end\n"},
	parse:         parseSource,
}

func parseSource(r reply) ([]Row, error) {
	titles, body, found := findLine(r.text, lineWith("# userid ", " connected ping "))
	preamble := r.text[:len(r.text)-len(body)]
	switch {
	case !found || strings.Contains(preamble, cs2Banner): // CS2 has this header for the viewers of SourceTV
		return nil, ErrWrongGame
	case !strings.Contains(titles, " adr"):
		return nil, errNoAddresses
	case !strings.Contains(titles, " rate "):
		return readUnmarkedTable(preamble, body)
	}
	// CS:GO and Left 4 Dead mark the end.
	table, found := cutAtEndMark(body, '"')
	if !found {
		return nil, errCut
	}
	rows, _, err := readQuotedRows(table, readSourceTail)
	return rows, err
}

// cutAtEndMark cuts at the first line "#end" that cannot be part of a name, or else at the last one.
// SourceTV's status can follow the table, and has an end mark of its own.
func cutAtEndMark(body string, quote byte) (table string, found bool) {
	var offset int
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "#end") {
			table = body[:offset]
			found = true
			if !mayBeInName(body[offset:], quote) {
				break
			}
		}
		offset += len(line)
	}
	return table, found
}

// readUnmarkedTable reads TF2's table. Nothing marks its end, and other text, such as a list of plugins, can follow.
func readUnmarkedTable(preamble, body string) ([]Row, error) {
	rows, otherText, err := readQuotedRows(body, readSourceTail)
	if errors.Is(err, errCut) {
		return readWithoutLastLineEnd(body)
	}
	return withoutLastLines(rows, otherText, preamble), err
}

// withoutLastLines removes n lines that are no rows, unless they stand where the preamble's humans should be.
func withoutLastLines(rows []Row, n int, preamble string) []Row {
	if n == len(rows) && countHumans(preamble) > 0 {
		return rows
	}
	return rows[:len(rows)-n]
}

// readWithoutLastLineEnd takes the last row for whole if its port has five digits: a cut would have shortened that.
func readWithoutLastLineEnd(body string) ([]Row, error) {
	rows, _, err := readQuotedRows(body+"\n", readSourceTail)
	if err != nil || len(rows) == 0 {
		return nil, errCut
	}
	last := rows[len(rows)-1]
	if last.Addr.Port() < 10000 || !strings.HasSuffix(body, last.Addr.String()) {
		return nil, errCut
	}
	return rows, nil
}

// countHumans reads the line "players : 2 humans, 1 bots (24 max)". It returns 0 if there is none.
func countHumans(preamble string) int {
	line, _, _ := findLine(preamble, lineWith("players ", " humans"))
	_, figures, _ := strings.Cut(line, ":")
	word, _ := cutWord(figures)
	humans, _ := number(word)
	return humans
}

// readSourceTail reads: uniqueid time ping loss state [rate] address. A bot has only a state.
func readSourceTail(row Row, tail string) (Row, bool) {
	uniqueID, tail := cutWord(tail)
	if uniqueID == "BOT" {
		row.Skip = botOrTV(row.Name)
		return row, true
	}
	clock, tail := cutWord(tail)
	ping, tail := cutWord(tail)
	loss, tail := cutWord(tail)
	state, tail := cutWord(tail)
	_, address := cutLastWord(tail)
	hasPing := row.setSourceColumns(ping, state, address)
	return row, hasPing && isClock(clock) && isNumber(loss)
}

// setSourceColumns reads the columns that Source and CS2 share.
func (row *Row) setSourceColumns(ping, state, address string) (hasPing bool) {
	row.Ping, hasPing = readPing(ping)
	row.setSteamAddress(strings.TrimSuffix(address, ":0")) // as in loopback:0
	if row.Skip == "" && state != "active" {
		row.Skip = Connecting
	}
	return hasPing
}

// botOrTV goes by the usual names, since SourceTV is listed as a bot.
func botOrTV(name string) Skip {
	if name == "SourceTV" || name == "GOTV" || name == "CSTV" {
		return TV
	}
	return Bot
}
