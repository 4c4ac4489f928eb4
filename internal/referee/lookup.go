package referee

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"evenping/api"
)

// Client is a player as a referee's command can select them.
type Client struct {
	Server Server
	Slot   int
	Name   string
	// Addr has a port only if another player has the same IP address: a port can change with a reconnect.
	Addr netip.AddrPort
	// Indistinct says that Addr may reach another player too.
	Indistinct bool
}

func (c Client) String() string {
	return fmt.Sprintf("%q (server %s, slot %d, %s)", c.Name, c.Server.Config().Name, c.Slot, addressText(c.Addr))
}

// is reports whether a referee's word is the client's slot or whole name.
func (c Client) is(word string) bool {
	return word == strconv.Itoa(c.Slot) || strings.EqualFold(word, c.Name)
}

// findPlayer looks on the named server, or on all for no name.
func (r *Referee) findPlayer(server, player string) (Client, error) {
	servers, err := r.opts.Servers.named(server)
	if err != nil {
		return Client{}, err
	}
	return findClient(servers, player)
}

// selectClient takes a name or a slot for that player on their server, and an address for that client on all the
// selected servers that are not spared. The purpose, such as "a name", is for an error.
func (r *Referee) selectClient(purpose, server, player string, addr netip.AddrPort) ([]Server, Client, error) {
	if err := checkClient(purpose, player, addr); err != nil {
		return nil, Client{}, err
	}
	servers, err := r.opts.Servers.named(server)
	if err != nil {
		return nil, Client{}, err
	}
	if player != "" {
		found, err := findClient(servers, player)
		return []Server{found.Server}, found, err
	}
	addr = onTheWire(addr)
	servers, err = r.matches.spareFor(servers, playsOn(addr))
	return servers, Client{Addr: addr}, err
}

// findClient returns the one player who has the word for their name or slot.
// A part of a name is only suggested: it could select somebody else once the player has left.
func findClient(servers []Server, word string) (Client, error) {
	var clients []Client
	for _, s := range servers {
		clients = append(clients, s.Clients()...)
	}
	found := filter(clients, func(c Client) bool { return c.is(word) })
	switch {
	case len(found) == 0:
		return Client{}, noSuchPlayer(word, clients)
	case len(found) > 1:
		return Client{}, ambiguous(word, found)
	case found[0].Indistinct:
		return Client{}, api.BadRequest(fmt.Sprintf("%s shares an address, and the game does not say whose packets "+
			"are whose: give the IP for everyone there, or IP:PORT from `evenping status`", found[0]))
	}
	return found[0], nil
}

func noSuchPlayer(word string, clients []Client) error {
	text := fmt.Sprintf("%q is not IP or IP:PORT, and no player has that name or slot", word)
	similar := filter(clients, func(c Client) bool {
		return strings.Contains(strings.ToLower(c.Name), strings.ToLower(word))
	})
	if len(similar) == 0 {
		return api.BadRequest(text + "; see `evenping status`")
	}
	return api.BadRequest(text + "; did you mean " + shortList(texts(similar)) + "?")
}

func ambiguous(word string, candidates []Client) error {
	return api.BadRequest(fmt.Sprintf("%q fits %d players: %s; add --server, or give the slot or the address",
		word, len(candidates), shortList(texts(candidates))))
}

func texts(clients []Client) []string {
	var list []string
	for _, c := range clients {
		list = append(list, c.String())
	}
	return list
}

func filter[T any](items []T, keep func(T) bool) []T {
	kept := items[:0:0] // nil only if the items are, which JSON shows
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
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

// checkClient says why a name or slot and an address do not select one client for some purpose, such as "a lag".
func checkClient(purpose, player string, client netip.AddrPort) error {
	addr := client.Addr().Unmap()
	switch {
	case player != "" && addr.IsValid():
		return api.BadRequest("give only one of player and addr")
	case player == "" && (!addr.IsValid() || addr.IsUnspecified() || addr.IsMulticast()):
		return api.BadRequest(purpose + " needs the address of one client, or a player's name or slot")
	}
	return nil
}

// onTheWire is an address as packets have it: without a zone, and IPv4 not mapped into IPv6.
func onTheWire(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap().WithZone(""), addr.Port())
}

func partition[T any](list []T, matches func(T) bool) (matching, others []T) {
	for _, item := range list {
		if matches(item) {
			matching = append(matching, item)
		} else {
			others = append(others, item)
		}
	}
	return matching, others
}

func without[T comparable](items, unwanted []T) []T {
	return filter(items, func(item T) bool { return !slices.Contains(unwanted, item) })
}
