package referee

import (
	"cmp"
	"net/netip"
	"slices"

	"evenping/api"
	"evenping/internal/config"
)

// Rulings are what a referee has said of one server's clients. A change makes new lists, so that they can be shared.
type Rulings struct {
	Exemptions []api.Exemption
	// Names are in the order of their addresses.
	Names []api.NamedClient
}

// For returns those that are about the server, with the teams spelt as its config does.
func (r Rulings) For(c *config.Server) Rulings {
	own := Rulings{Exemptions: filter(r.Exemptions, func(e api.Exemption) bool { return e.Server == c.Name })}
	for _, named := range r.Names {
		if named.Server == c.Name {
			own = own.withName(c, named.Addr, named.Identity)
		}
	}
	return own
}

// Equal reports whether both say the same.
func (r Rulings) Equal(other Rulings) bool {
	return slices.Equal(r.Exemptions, other.Exemptions) && slices.Equal(r.Names, other.Names)
}

// Exempts asks the config file and the referee.
func (r Rulings) Exempts(c *config.Server, client netip.AddrPort) bool {
	covers := func(e api.Exemption) bool { return e.Addr == client || e.Addr == anyPort(client) }
	return c.Exempt.Contain(client.Addr()) || slices.ContainsFunc(r.Exemptions, covers)
}

// IdentityOf puts the referee's word for the client before that for their whole address, and both before the file.
func (r Rulings) IdentityOf(c *config.Server, client netip.AddrPort) api.Identity {
	regular := c.Players.At(client.Addr())
	identity := api.Identity{Name: regular.Name, Team: regular.Team, Spectator: &regular.Spectator}
	identity = updated(identity, r.named(anyPort(client)).Identity)
	return updated(identity, r.named(client).Identity)
}

// withName changes a client's identity.
func (r Rulings) withName(c *config.Server, addr netip.AddrPort, change api.Identity) Rulings {
	teams := c.TeamNames()
	for _, other := range r.Names {
		teams.Add(other.Team)
	}
	change.Team = teams.Add(change.Team)

	r.Names = slices.Clone(r.Names)
	i, known := r.findName(addr)
	if !known {
		r.Names = slices.Insert(r.Names, i, api.NamedClient{Server: c.Name, Addr: addr})
	}
	r.Names[i].Identity = updated(r.Names[i].Identity, change)
	return r
}

// named returns the zero value for an address without a name.
func (r Rulings) named(addr netip.AddrPort) api.NamedClient {
	if i, known := r.findName(addr); known {
		return r.Names[i]
	}
	return api.NamedClient{}
}

func (r Rulings) findName(addr netip.AddrPort) (index int, known bool) {
	byAddr := func(c api.NamedClient, addr netip.AddrPort) int { return c.Addr.Compare(addr) }
	return slices.BinarySearchFunc(r.Names, addr, byAddr)
}

func anyPort(client netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(client.Addr(), 0) }

// updated takes the fields that are set in the change.
func updated(old, change api.Identity) api.Identity {
	return api.Identity{
		Name:      cmp.Or(change.Name, old.Name),
		Team:      cmp.Or(change.Team, old.Team),
		Spectator: cmp.Or(change.Spectator, old.Spectator),
	}
}
