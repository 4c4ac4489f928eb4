package rcon

import (
	"net/netip"
	"strings"
	"unicode/utf8"
)

// Steam allows a name so many characters, and GoldSrc one fewer bytes.
const maxSteamName = 32

// tailReader completes a row from what follows the name.
type tailReader func(row Row, tail string) (Row, bool)

// readQuotedRows reads GoldSrc's and Source's rows: `# NUMBER... "NAME" TAIL`. Any other line is an unreadable row.
// It also counts the last rows that look nothing like one, for a table whose end is not marked.
func readQuotedRows(table string, readTail tailReader) (rows []Row, otherText int, err error) {
	rows, err = allocateRows(table)
	if err != nil {
		return nil, 0, err
	}
	for table != "" {
		line, row, whole := nextQuotedRow(table, readTail)
		if !whole && looksLikeQuotedRow(table) {
			return nil, 0, errCut
		}
		if !whole {
			break
		}
		table = table[len(line)+len("\n"):]
		if trimRight(line) == "" {
			continue
		}
		rows = append(rows, row)
		otherText++
		if looksLikeQuotedRow(line) {
			otherText = 0
		}
	}
	return rows, otherText, nil
}

// looksLikeQuotedRow reports whether a line starts or ends as a row does.
func looksLikeQuotedRow(line string) bool {
	if strings.HasPrefix(line, "#") {
		return trimRight(line) != "#end"
	}
	_, last := cutLastWord(line)
	return parseAddress(last).Port() != 0
}

// mayBeInName reports whether a line that starts text could be part of a name: its closing quote would then be near.
func mayBeInName(text string, quote byte) bool {
	end := strings.IndexByte(text, quote)
	return end >= 0 && utf8.RuneCountInString(text[:end]) < maxSteamName
}

// nextQuotedRow returns the first row of text, or false if text ends within it. A name may hold quotes and
// line ends, but a tail has neither, and one with an address is longer than any name.
// So a line that a name could have ended is joined to the next.
func nextQuotedRow(text string, readTail tailReader) (line string, row Row, ok bool) {
	firstLine, rest, whole := strings.Cut(text, "\n")
	if !whole {
		return "", Row{}, false
	}
	slot, nameStart, ok := readQuotedHead(firstLine)
	if !ok {
		return firstLine, unreadable(firstLine), true
	}
	line = firstLine
	row = readQuotedRow(slot, line[nameStart:], readTail)
	for rest != "" && utf8.RuneCountInString(line[nameStart:]) < maxSteamName && !isShortRow(row, rest) {
		more := strings.IndexByte(rest, '\n')
		if more < 0 {
			return "", Row{}, false
		}
		line = text[:len(line)+1+more]
		rest = rest[more+1:]
		row = readQuotedRow(slot, line[nameStart:], readTail)
	}
	if len(line) > len(firstLine) && utf8.RuneCountInString(row.Name) > maxSteamName {
		return firstLine, unreadable(firstLine), true // a truncated row, which must not swallow the next
	}
	return line, row, true
}

// isShortRow reports whether a line that a name could fill is a row after all: a bot's, with another after it.
func isShortRow(row Row, rest string) bool {
	_, _, another := readQuotedHead(rest)
	return another && row.Skip != Unreadable && !row.Addr.IsValid()
}

// readQuotedHead returns the first number of a row, and where its name starts.
func readQuotedHead(text string) (slot, nameStart int, ok bool) {
	numbers, marked := strings.CutPrefix(text, "#")
	name, quoted := strings.CutPrefix(strings.TrimLeft(numbers, " 0123456789"), `"`)
	first, _ := cutWord(numbers[:len(numbers)-len(name)])
	slot, ok = readSlot(first)
	return slot, len(text) - len(name), marked && quoted && ok
}

// readQuotedRow reads a row from its name on. The name ends at the last quote.
func readQuotedRow(slot int, text string, readTail tailReader) Row {
	quote := strings.LastIndexByte(text, '"')
	tail := text[quote+1:]
	row, ok := readTail(Row{Slot: slot, Name: printable(text[:max(quote, 0)])}, tail)
	if !ok || quote < 0 || strings.Contains(tail, "\n") {
		row.Skip = Unreadable
	}
	return row
}

// Steam gives relayed players addresses from here, which no packet has. CS2 may print a Steam id instead.
var steamRelayAddresses = netip.MustParsePrefix("169.254.0.0/16")

// setSteamAddress is setAddress for Valve's engines.
func (row *Row) setSteamAddress(address string) {
	row.setAddress(address, pingCap)
	isSteamID := strings.HasPrefix(address, "[U:")
	if isSteamID || steamRelayAddresses.Contains(row.Addr.Addr()) {
		row.Skip = Relayed
	}
}

// isClock reports whether a word is mm:ss or h:mm:ss.
func isClock(word string) bool {
	return len(word) >= len("0:00") && word[len(word)-3] == ':' && strings.Trim(word, ":0123456789") == ""
}
