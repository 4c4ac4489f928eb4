package rcon

import "strings"

// The engines that split a reply fill each datagram up to about so many bytes.
const (
	quake3DatagramSize = 1007
	cod4xDatagramSize  = 1023
)

// finishWithoutBlankLine decides what a table is worth whose text has ended before a blank line.
// rest is the text after its last whole row.
func (l *layout) finishWithoutBlankLine(r reply, rows []Row, rest string) ([]Row, error) {
	if rest != "" {
		row, ok := l.readRowWithoutLineEnd(rest)
		if !r.saved || !ok {
			return nil, errCut
		}
		rows = append(rows, row)
	}
	rows, err := checkOrder(rows)
	if err != nil {
		return nil, err
	}

	// H1-Mod, IW7 and S1x print no blank line, and send all in one datagram. They are known by their header.
	// Another engine with that header may split its reply, and only a full datagram can be the first of several.
	needsNoBlankLine := l.bot >= 0 && l.beforeAddress == 0 && len(r.boundaries) == 0
	isFull := quake3DatagramSize-2*l.width < len(r.text) && len(r.text) <= cod4xDatagramSize
	switch {
	case needsNoBlankLine && (r.saved || !isFull):
		return rows, nil
	case needsNoBlankLine && r.timedOut:
		return rows, errMaybeIncomplete
	}
	return unterminated(r, rows)
}

// readRowWithoutLineEnd reads a last row, if its shape shows that no part of it is missing.
func (l *layout) readRowWithoutLineEnd(text string) (row Row, ok bool) {
	line, row, ok := l.nextRow(text + "\n")
	if !ok || line != text || row.Skip == Unreadable || !l.isAligned(line) {
		return Row{}, false
	}
	// The last column is a number, right-aligned in five places. The columns before it must be there too.
	before, last := cutLastWord(line)
	if !isNumber(last) || !strings.HasSuffix(line, last) || len(line)-len(trimRight(before)) < len(" 25000") {
		return Row{}, false
	}
	before, _ = l.cutLastColumns(line)
	_, qport := cutLastWord(before)
	return row, !l.hasQport || isNumber(qport)
}
