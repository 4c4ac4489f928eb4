package roster

import (
	"fmt"
	"net/netip"
)

// labels gives slots and names to clients of whom the game tells nothing.
type labels struct {
	// prefix starts each name.
	prefix string
	// Slots are not reused, so that a new connection is not taken for an old one.
	lastSlot int

	current, previous map[netip.AddrPort]label
}

type label struct {
	slot int
	name string
}

func (l *labels) resume(players []Player) {
	l.current = make(map[netip.AddrPort]label, len(players))
	for _, p := range players {
		l.current[p.Addr] = label{slot: p.Slot, name: p.Name}
		l.lastSlot = max(l.lastSlot, p.Slot)
	}
}

// nextRound forgets the clients that the last round has not asked for.
func (l *labels) nextRound() {
	l.previous = l.current
	l.current = make(map[netip.AddrPort]label, len(l.previous))
}

func (l *labels) of(client netip.AddrPort) label {
	found, ok := l.previous[client]
	if !ok {
		l.lastSlot++
		found = label{slot: l.lastSlot, name: fmt.Sprintf("%s-%d", l.prefix, l.lastSlot)}
	}
	l.current[client] = found
	return found
}
