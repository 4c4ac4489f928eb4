package rcon

import (
	"slices"
	"strings"
	"time"
)

// The work on each row grows with the header. No engine's is half as wide.
const maxWidth = 512

// columns reads the table of Quake 2, Quake 3 and the engines derived from them. Its header gives the layout:
//
//	num [score, bot, team...] ping [ids...] name [numbers...] address [qport] [numbers...]
type columns struct {
	// accepts tells this dialect's headers from the others'.
	accepts func(header) bool
	// noPing is the least ping that stands for no measurement.
	noPing time.Duration
	// colours says that names have Quake 3's colour codes.
	colours bool
	// spectatorTeam is what a spectator has in a team column, if that is known.
	spectatorTeam string
	// xash says that a client's state runs into its name, and that lastmsg is a fraction.
	xash bool
}

// header is the titles of a table's columns.
type header []string

func (h header) has(title string) bool { return slices.Contains(h, title) }

// layout is how one reply's rows are built. Whether addresses have ports, the header does not say.
type layout struct {
	columns
	// Widths in bytes: of the whole table, of all ids together, and of the address.
	width, idWidth, addressWidth int
	// The positions of columns, from 0. bot and team are -1 if there is none.
	bot, team, ping int
	// How many columns stand between ping and name, between name and address, and after address or qport.
	ids, beforeAddress, afterAddress int
	hasQport                         bool
	// narrowSlots says that the header leaves two places for the slot, as ioquake3's does.
	narrowSlots bool
	// Qfusion is Warsow's engine. Its score tells a spectator. Its rate, if any, can be a word, and be followed by "MV".
	isQfusion bool
	// R1Q2 ends a row with "3.2K/ 49  34" or "15K /125  35".
	hasSlash bool
}

// parse reads the rows up to the blank line that closes the table.
func (c columns) parse(r reply) ([]Row, error) {
	l, body, err := c.readHeader(r.text)
	if err != nil {
		return nil, err
	}
	rows, err := allocateRows(body)
	if err != nil {
		return nil, err
	}
	loss := lossDetector{layout: &l, boundaries: r.boundaries, lastSlot: -1}
	for !strings.HasPrefix(body, "\n") {
		line, row, ok := l.nextRow(body)
		if !ok {
			return l.finishWithoutBlankLine(r, rows, body)
		}
		loss.check(len(r.text)-len(body), line, &row)
		rows = append(rows, row)
		body = body[len(line)+len("\n"):]
	}
	if loss.certain && !hasOnlyUnreadablePlayers(rows) { // which has another cause
		return nil, errDisorder
	}
	rows, err = checkOrder(rows)
	if err == nil && loss.suspected {
		return rows, errMaybeIncomplete
	}
	return rows, err
}

func isHeaderLine(line string) bool {
	first, _ := cutWord(line)
	return (first == "num" || first == "cl") && len(line) <= maxWidth && strings.Contains(line, " score ")
}

// readHeader finds the titles and the rule of dashes under them, and returns the text after both.
func (c columns) readHeader(text string) (l layout, body string, err error) {
	line, body, _ := findLine(text, isHeaderLine)
	titles := header(strings.Fields(strings.Replace(line, "ip address", "address", 1)))
	ping := slices.Index(titles, "ping")
	name := slices.Index(titles, "name")
	address := slices.Index(titles, "address")
	if ping < 0 || name < ping || address < name || !c.accepts(titles) || c.xash != isOldXashHeader(line) {
		return layout{}, "", ErrWrongGame
	}

	rule, body, whole := strings.Cut(body, "\n")
	if !whole {
		return layout{}, "", errCut
	}
	dashes := strings.Fields(rule[:min(len(rule), maxWidth)])
	if len(dashes) <= address || strings.Trim(rule, "- ") != "" {
		return layout{}, "", ErrWrongGame
	}

	l = layout{
		columns:       c,
		width:         len(rule),
		addressWidth:  len(dashes[address]),
		ids:           name - ping - 1,
		beforeAddress: address - name - 1,
		afterAddress:  len(titles) - address - 1,
		bot:           slices.Index(titles, "bot"),
		team:          slices.Index(titles, "team"),
		ping:          ping,
		hasQport:      titles.has("qport") || titles.has("port"),
		narrowSlots:   len(dashes[0]) == 2,
		isQfusion:     titles.has("port") && !c.xash,
		hasSlash:      titles.has("rate/pps"),
	}
	// TeknoMW3, whose rows end with the address, puts a tab after its id in place of padding.
	if l.afterAddress > 0 {
		for _, id := range dashes[ping+1 : name] {
			l.idWidth += len(id) + len(" ")
		}
	}
	if l.hasQport {
		l.afterAddress--
	}
	return l, body, nil
}

// lossDetector looks for the signs of a missing datagram. Where one is missing,
// the halves of two different rows meet, and the slots of its rows are skipped.
type lossDetector struct {
	layout     *layout
	boundaries []int
	lastSlot   int
	// lastWasOdd says that the last row spanned two datagrams, and did not line up with the header.
	lastWasOdd         bool
	suspected, certain bool
}

// check looks at the row whose line starts at an offset in the reply.
func (d *lossDetector) check(offset int, line string, row *Row) {
	if len(d.boundaries) == 0 {
		return
	}
	next, startsDatagram := slices.BinarySearch(d.boundaries, offset)
	hasBoundary := next < len(d.boundaries) && d.boundaries[next] <= offset+len(line)
	if hasBoundary && row.Skip == Unreadable {
		d.certain = true
	}
	if d.lastWasOdd {
		halfADatagram := d.boundaries[0] / d.layout.width / 2 // in rows
		if row.Slot-d.lastSlot > max(1, halfADatagram) {
			d.suspected = true
		}
	}
	d.lastSlot = max(d.lastSlot, row.Slot)
	d.lastWasOdd = hasBoundary && !startsDatagram && !d.layout.isAligned(line)
}

// isAligned reports whether a row ends under the header's end. Engines pad by bytes or by what is visible.
func (l *layout) isAligned(line string) bool {
	visibleExcess := len(withoutColours(line, quake3Colour)) - l.width
	if !l.hasQport {
		return visibleExcess == 0 || visibleExcess == -1
	}
	isSmall := func(excess int) bool { return -2 <= excess && excess <= 2 }
	return isSmall(visibleExcess) || isSmall(len(line)-l.width)
}
