package rcon

import (
	"fmt"
	"strings"
)

var goldsrc = dialect{
	newTransport: newGoldSrcUDP,
	password:     passwordRules{forbidden: `"`, forbiddenInWords: "a quote"},
	answers: []fixedAnswer{
		{"Bad rcon_password.\nBad challenge", errStaleChallenge},
		{"Bad challenge", errStaleChallenge},
		{"No challenge for your address", errStaleChallenge},
		{goldsrcReject + "Bad challenge", errStaleChallenge},
		{goldsrcReject + "No challenge for your address", errStaleChallenge},
		{"Bad rcon_password.\nNo password set", fmt.Errorf("%w; set rcon_password on the server", ErrNoPassword)},
		{"Bad rcon_password.\nNo privilege", fmt.Errorf(
			"%w; allow it with rcon_adduser, and lift the ban with removeip", ErrBanned)},
		{"Bad rcon_password", ErrRefused},
		{"You have been banned", fmt.Errorf("%w; lift that with removeip", ErrBanned)},
		{`Can't "status"`, errNoMap},
		{"^3no server running", errNoMap},
	},
	statusCommand: "status",
	endings:       []string{" users\n", " Users\n", "\n\n"},
	parse:         parseGoldSrc,
}

func parseGoldSrc(r reply) ([]Row, error) {
	isGoldSrcHeader := lineWith("# ", " uniqueid frag ")
	isXashHeader := lineWith("# ", " qport useragent")
	titles, body, found := findLine(r.text, func(line string) bool { return isGoldSrcHeader(line) || isXashHeader(line) })
	if !found {
		return oldXashColumns.parse(r)
	}
	if isXashHeader(titles) {
		return parseXash(r, body)
	}

	table, users, found := cutUserCount(body)
	if !found {
		return nil, errCut
	}
	rows, _, err := readQuotedRows(table, readGoldSrcTail)
	// The count includes those who are still connecting, so it shows only a datagram that came twice.
	if len(r.boundaries) > 0 && len(rows) > users {
		return nil, errDisorder
	}
	if countLocal(rows) > 1 { // only one can play inside the server
		return nil, errNoAddresses
	}
	return rows, err
}

func countLocal(rows []Row) (n int) {
	for _, row := range rows {
		if row.Skip == Local {
			n++
		}
	}
	return n
}

// cutUserCount finds the last line "N users", which closes the table. Early versions print "N Users".
func cutUserCount(body string) (table string, users int, found bool) {
	for end := len(body); end > 0; {
		start := strings.LastIndexByte(body[:end], '\n') + 1
		count, word := cutWord(body[start:end])
		users, hasCount := number(count)
		if hasCount && strings.EqualFold(trimRight(word), "users") {
			return body[:start], users, !mayBeInName(body[start:], '"')
		}
		end = start - 1
	}
	return "", 0, false
}

// readGoldSrcTail reads: userid uniqueid frags time ping loss [address].
// A row's own number changes when others leave, so the user id serves as its slot.
func readGoldSrcTail(row Row, tail string) (Row, bool) {
	userID, tail := cutWord(tail)
	uniqueID, tail := cutWord(tail)
	frags, tail := cutWord(tail)
	isTV := strings.HasPrefix(frags, "hltv:")
	if isTV {
		_, tail = cutWord(tail) // its delay
	}
	clock, tail := cutWord(tail)
	ping, tail := cutWord(tail)
	loss, tail := cutWord(tail)
	address, tail := cutWord(tail)

	var hasSlot, hasPing bool
	row.Slot, hasSlot = readSlot(userID)
	row.Ping, hasPing = readPing(ping)
	row.setSteamAddress(address)
	switch {
	case isTV:
		row.Skip = TV
	case uniqueID == "BOT":
		row.Skip = Bot
	case address == "":
		row.Skip = Local
	case row.Skip == "" && row.Ping == 0 && (clock == "00:00" || clock == "00:01"): // the engine takes none so early
		row.Skip = NoPing
	}
	return row, hasSlot && hasPing && isClock(clock) && isNumber(loss) && trimRight(tail) == ""
}
