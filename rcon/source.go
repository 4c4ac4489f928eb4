package rcon

import "strings"

var source = dialect{
	newTransport:  newSourceTCP,
	statusCommand: "status",
	endings:       []string{"\n#end\n"},
	parse:         parseSource,
}

func parseSource(r reply) ([]Row, error) {
	titles, body, found := findLine(r.text, lineWith("# userid ", " connected ping "))
	if !found {
		return nil, ErrWrongGame
	}
	if !strings.Contains(titles, " rate ") {
		return readQuotedRows(withoutLogLine(body), readSourceTail)
	}
	// CS:GO and Left 4 Dead mark the end.
	table, found := cutAtEndMark(body)
	if !found {
		return nil, errCut
	}
	return readQuotedRows(table, readSourceTail)
}

// cutAtEndMark cuts at the last line "#end": an earlier one is part of a name.
func cutAtEndMark(body string) (table string, found bool) {
	if end := strings.LastIndex(body, "\n#end"); end >= 0 {
		return body[:end+1], true
	}
	return "", strings.HasPrefix(body, "#end")
}

// withoutLogLine drops the line with which the server logs our own command. No row ends in a quote.
func withoutLogLine(body string) string {
	trimmed := strings.TrimRight(body, "\n")
	start := strings.LastIndexByte(trimmed, '\n') + 1
	lastLine := trimmed[start:]
	if strings.Contains(lastLine, `rcon from "`) && strings.HasSuffix(lastLine, `"`) {
		return body[:start]
	}
	return body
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
