package rcon

import "strings"

// The longest name of any engine that prints columns, in bytes.
const maxNameLen = 35

const qfusionSpectatorScore = "-9999"

// nextRow returns the first row of text, or false if text ends within it. A name can hold line ends,
// and so forge a row or the closing blank line, but it is too short to hold a row's padded tail.
// So a line that a name could have ended is joined to the next.
func (l *layout) nextRow(text string) (line string, row Row, ok bool) {
	firstLine, _, whole := strings.Cut(text, "\n")
	if !whole {
		return "", Row{}, false
	}
	h, ok := l.readHead(firstLine)
	if !ok {
		return firstLine, unreadable(firstLine), true
	}
	line = firstLine
	for len(line) <= h.length+l.idWidth+maxNameLen && !l.isNarrowRow(line) {
		more := strings.IndexByte(text[len(line)+1:], '\n')
		if more < 0 {
			return "", Row{}, false
		}
		line = text[:len(line)+1+more]
	}
	row = l.readRow(h, line[h.length:])
	if len(line) > len(firstLine) && len(row.Name) > maxNameLen {
		// The first line was a truncated row. Its ping must not go to the next row's address.
		return firstLine, unreadable(firstLine), true
	}
	return line, row, true
}

// isNarrowRow knows Quake3e's rows. It shrinks its columns to fit, so they can be as short as a name.
func (l *layout) isNarrowRow(line string) bool {
	tailLen := len(line) - strings.LastIndex(line, "^7")
	return len(line) >= l.width+len("^7") && tailLen >= len("^7 ")+l.addressWidth+len(" 25000")
}

// head is a row's columns up to the ping.
type head struct {
	slot           int
	bot, spectator bool
	// ping is a number, or a word for the client's state.
	ping string
	// length is how many bytes of the line these columns take.
	length int
}

// readHead finds the ping by its position in the header. The columns before it are numbers, but for bot.
func (l *layout) readHead(line string) (h head, ok bool) {
	slot, rest := cutWord(line)
	h.slot, ok = readSlot(slot)
	for column := 1; column < l.ping; column++ {
		var word string
		word, rest = cutWord(rest)
		if column == l.bot {
			h.bot = word == "1" || word == "Yes"
		} else if !isNumber(word) {
			ok = false
		}
		if column == l.team && word == l.spectatorTeam || l.isQfusion && word == qfusionSpectatorScore {
			h.spectator = true
		}
	}
	if l.narrowSlots && hasUntitledTeam(line) {
		var team string
		team, rest = cutWord(rest)
		h.spectator = team == l.spectatorTeam
	}
	if l.xash {
		h.ping, rest = cutXashPing(rest)
	} else {
		h.ping, rest = cutWord(rest)
	}
	h.length = len(line) - len(rest)
	return h, ok && isPingOrState(h.ping)
}

// hasUntitledTeam knows World of Padman 1.7, which has ioquake3's header but a team before each ping.
// A name can look like a ping, so it goes by the slot, which takes three places where ioquake3's takes two.
func hasUntitledTeam(line string) bool {
	const head = "num score team ping "
	if len(line) < len(head) || line[0] != ' ' || line[2] == ' ' || line[len(head)-1] != ' ' {
		return false
	}
	return isPingOrState(trimLeft(line[len("num score team ") : len(head)-1]))
}

// isPingOrState accepts a number, or a word such as CNCT.
func isPingOrState(word string) bool {
	notCapital := func(r rune) bool { return r < 'A' || r > 'Z' }
	return isNumber(word) || len(word) >= 3 && !strings.ContainsFunc(word, notCapital)
}

// readRow completes a row from the text after its head.
func (l *layout) readRow(h head, text string) Row {
	name, address, qport, ok := l.splitTail(text)
	for range l.ids {
		_, name = cutWord(name)
	}
	if l.colours {
		name = withoutColours(name, quake3Colour)
	}
	row := Row{Slot: h.slot, Name: printable(name), Spectator: h.spectator}
	if n, ok := number(qport); ok {
		row.Qport = uint16(n)
		row.HasQport = true
	}
	ping, hasPing := readPing(h.ping)
	row.Ping = ping
	row.setAddress(address, l.noPing)

	switch {
	case !ok:
		row.Skip = Unreadable
	case l.isQfusion && address == "unknown": // Warfork's word for Steam's relay
		row.Skip = Relayed
	case h.bot || h.ping == "BOT" || h.ping == "DEMO" || isBotAddress(address):
		row.Skip = Bot
	case h.ping == "ZMB" || h.ping == "ZMBI":
		row.Skip = Gone
	case !hasPing && row.Skip == "":
		row.Skip = Connecting
	}
	return row
}

// isBotAddress knows what the engines print as the address of a client that has none.
func isBotAddress(address string) bool {
	switch address {
	case "bot", "unknown", "<unspecified>", "no-transmit":
		return true
	}
	return strings.HasPrefix(address, "00000000.")
}

// splitTail takes the columns after the name from the right, where no name reaches.
func (l *layout) splitTail(text string) (name, address, qport string, ok bool) {
	text, ok = l.cutLastColumns(text)
	text, address = cutLastWord(text)
	if l.hasQport && isNumber(address) {
		qport = address
		text, address = cutLastWord(text)
	} else if l.hasQport {
		address, qport = splitAddressFromQport(address)
	}
	address = strings.TrimPrefix(address, "^7")
	if strings.HasSuffix(address, ")") { // Black Ops 3 adds a number, as in 192.0.2.1:27017(0)
		address, _, _ = strings.Cut(address, "(")
	}

	// Where the colour reset of the name comes next, lastmsg has run into the address.
	// Only a lastmsg of 0 can be split from it without doubt.
	text = trimRight(text)
	if l.beforeAddress > 0 && strings.HasSuffix(text, "^7") {
		address, isZero := strings.CutPrefix(address, "0")
		return text, address, qport, ok && isZero
	}
	for range l.beforeAddress {
		text = l.trimLastNumber(text)
	}
	return text, address, qport, ok
}

// trimLastNumber removes a number from the end of text. It can touch a long name.
func (l *layout) trimLastNumber(text string) string {
	text = trimRight(text)
	for text != "" && l.isPartOfNumber(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func (l *layout) isPartOfNumber(c byte) bool {
	return '0' <= c && c <= '9' || c == '-' || l.xash && (c == '.' || c == 'e')
}

// cutLastColumns removes the columns after the address and the qport, and reports whether they are well formed.
func (l *layout) cutLastColumns(text string) (before string, ok bool) {
	if l.hasSlash {
		slash := strings.LastIndexByte(text, '/')
		before, _ = cutLastWord(text[:max(slash, 0)])
		return before, true
	}
	if l.isQfusion && l.afterAddress > 0 {
		before, rate := cutLastWord(strings.TrimSuffix(trimRight(text), " MV"))
		return before, isNumber(rate) || rate == "LAN" || rate == "BOT"
	}
	ok = true
	for range l.afterAddress {
		var word string
		text, word = cutLastWord(text)
		ok = ok && isNumber(word)
	}
	return text, ok
}

// splitAddressFromQport splits a long address from the qport that it has run into.
func splitAddressFromQport(word string) (address, qport string) {
	const qportWidth = 5
	start := max(0, len(word)-qportWidth)
	// Call of Duty's port and qport can both be negative.
	if minus := strings.LastIndexByte(word, '-'); minus > strings.LastIndexByte(word, ':')+1 {
		start = minus
	}
	return word[:start], word[start:]
}
