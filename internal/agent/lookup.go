package agent

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"evenping/api"
)

// client is a player as a referee's command can select them.
type client struct {
	server *server
	slot   int
	name   string
	// addr has a port only if another player has the same IP address: a port can change with a reconnect.
	addr netip.AddrPort
	// indistinct says that addr may reach another player too.
	indistinct bool
}

func (c client) String() string {
	return fmt.Sprintf("%q (server %s, slot %d, %s)", c.name, c.server.config.Name, c.slot, addressText(c.addr))
}

// is reports whether a referee's word is the client's slot or whole name.
func (c client) is(word string) bool {
	return word == strconv.Itoa(c.slot) || strings.EqualFold(word, c.name)
}

// clientsOf lists the servers' players as of their last cycle.
func clientsOf(servers []*server) []client {
	var clients []client
	for _, s := range servers {
		clients = append(clients, s.clients()...)
	}
	return clients
}

func (s *server) clients() []client {
	s.mu.Lock()
	defer s.mu.Unlock()

	atIP := map[netip.Addr]int{}
	for _, p := range s.players {
		atIP[p.Addr.Addr()]++
	}
	var clients []client
	for _, p := range s.players {
		c := client{server: s, slot: p.Slot, name: p.Name, addr: netip.AddrPortFrom(p.Addr.Addr(), 0)}
		if atIP[p.Addr.Addr()] > 1 {
			c.addr = cmp.Or(p.Flow.Client, p.Addr)
			c.indistinct = p.Guessed || c.addr.Port() == 0
		}
		clients = append(clients, c)
	}
	return clients
}

// findClient returns the one player who has the word for their name or slot.
// A part of a name is only suggested: it could select somebody else once the player has left.
func findClient(servers []*server, word string) (client, error) {
	clients := clientsOf(servers)
	found := filter(clients, func(c client) bool { return c.is(word) })
	switch {
	case len(found) == 0:
		return client{}, noSuchPlayer(word, clients)
	case len(found) > 1:
		return client{}, ambiguous(word, found)
	case found[0].indistinct:
		return client{}, api.BadRequest(fmt.Sprintf("%s shares an address, and the game does not say whose packets "+
			"are whose: give the IP for everyone there, or IP:PORT from `evenping status`", found[0]))
	}
	return found[0], nil
}

func noSuchPlayer(word string, clients []client) error {
	text := fmt.Sprintf("%q is not IP or IP:PORT, and no player has that name or slot", word)
	similar := filter(clients, func(c client) bool {
		return strings.Contains(strings.ToLower(c.name), strings.ToLower(word))
	})
	if len(similar) == 0 {
		return api.BadRequest(text + "; see `evenping status`")
	}
	return api.BadRequest(text + "; did you mean " + shortList(texts(similar)) + "?")
}

func ambiguous(word string, candidates []client) error {
	return api.BadRequest(fmt.Sprintf("%q fits %d players: %s; add --server, or give the slot or the address",
		word, len(candidates), shortList(texts(candidates))))
}

func texts(clients []client) []string {
	var list []string
	for _, c := range clients {
		list = append(list, c.String())
	}
	return list
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// shortList joins the first few of a list for an error message.
func shortList(items []string) string {
	const most = 20
	if len(items) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// addressText leaves out port 0, which is any port.
func addressText(addr netip.AddrPort) string {
	if addr.Port() == 0 {
		return addr.Addr().String()
	}
	return addr.String()
}

// overlap reports whether two addresses can be the same client's. Port 0 is any port.
func overlap(a, b netip.AddrPort) bool {
	return a.Addr() == b.Addr() && (a.Port() == b.Port() || a.Port() == 0 || b.Port() == 0)
}
