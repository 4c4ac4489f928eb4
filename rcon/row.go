package rcon

import (
	"math"
	"net/netip"
	"strings"
	"time"
)

// The engines that cap a ping for printing do so here.
const pingCap = 9999 * time.Millisecond

func readSlot(word string) (int, bool) {
	n, ok := number(word)
	return n, ok && 0 <= n && n <= math.MaxInt32
}

// readPing returns pingCap for a number that is no measurement.
func readPing(word string) (time.Duration, bool) {
	n, ok := number(word)
	if n < 0 || n > int(pingCap.Milliseconds()) {
		return pingCap, ok
	}
	return time.Duration(n) * time.Millisecond, ok
}

// parseAddress returns the zero value for what is not an address. Yamagi puts IPv4 in brackets too.
func parseAddress(word string) netip.AddrPort {
	host := word
	portText := "0"
	if inner, ok := strings.CutPrefix(word, "["); ok {
		host, portText, _ = strings.Cut(inner, "]:")
	} else if strings.Count(word, ":") == 1 {
		host, portText, _ = strings.Cut(word, ":")
	}
	port, ok := parsePort(portText)
	// A word such as "bot" stops here, since netip would allocate an error for it.
	if !ok || !strings.Contains(host, ".") && !strings.Contains(host, ":") {
		return netip.AddrPort{}
	}
	host, _, _ = strings.Cut(host, "%") // an IPv6 zone
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip.Unmap(), port)
}

// parsePort also reads Call of Duty's ports. Above 32767 they are
// negative, and some versions print that as an unsigned number of 32 bits.
func parsePort(word string) (uint16, bool) {
	n, ok := number(word)
	port := int64(n)
	if port >= 1<<32+math.MinInt16 {
		port -= 1 << 32
	}
	return uint16(port), ok && math.MinInt16 <= port && port <= math.MaxUint16
}

// setAddress sets a row's address, and the Skip that follows from it and from a ping of noPing or more.
func (row *Row) setAddress(address string, noPing time.Duration) {
	row.Addr = parseAddress(address)
	switch {
	case address == "loopback" || address == "local":
		row.Skip = Local
	case !row.Addr.IsValid():
		row.Skip = Unreadable
	case row.Addr.Addr().IsUnspecified():
		row.Skip = Bot
	case row.Ping >= noPing:
		row.Skip = NoPing
	}
}

func unreadable(line string) Row { return Row{Slot: -1, Name: printable(line), Skip: Unreadable} }

// allocateRows refuses a table that is far too long before any of it is read.
func allocateRows(table string) ([]Row, error) {
	const mostLinesPerRow = 4
	lines := strings.Count(table, "\n")
	if lines > mostLinesPerRow*maxRows {
		return nil, errTooMany
	}
	return make([]Row, 0, lines), nil
}

// checkOrder refuses rows whose slots show that datagrams came twice or out of order.
func checkOrder(rows []Row) ([]Row, error) {
	last := -1
	for _, row := range rows {
		if row.Skip != Unreadable && row.Slot <= last {
			return nil, errDisorder
		}
		last = max(last, row.Slot)
	}
	return rows, nil
}

// unterminated is the result of a table that stops between two rows. Over the network more
// may come, but an editor or a shell often removes the blank line from a saved reply.
func unterminated(r reply, rows []Row) ([]Row, error) {
	if !r.saved || len(rows) == 0 || rows[len(rows)-1].Skip == Unreadable {
		return nil, errCut
	}
	return rows, ErrUnterminated
}
