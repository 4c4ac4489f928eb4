package agent

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"evenping/api"
	"evenping/internal/roster"
)

// identify gives the roster's players what the referee and the config file say of them. The caller holds s.mu.
func (s *server) identify() {
	s.listed = s.roster.Players
	if len(s.names)+len(s.config.Players) == 0 {
		return
	}
	s.roster.Players = slices.Clone(s.listed) // the source's own must not be changed

	uses := map[string]int{}
	for i := range s.roster.Players {
		p := &s.roster.Players[i]
		identity := s.identityOf(p)
		p.Name = cmp.Or(identity.Name, p.Name)
		uses[p.Name]++
		if !s.roster.HasTeams {
			p.Team = identity.Team
		}
		if *identity.Spectator {
			p.Spectator = true
		}
	}
	// A name for a whole address can reach several clients, and a verdict must say which one it means.
	for i := range s.roster.Players {
		p := &s.roster.Players[i]
		if uses[p.Name] > 1 && p.Name != s.listed[i].Name {
			p.Name = fmt.Sprintf("%s #%d", p.Name, p.Slot)
		}
	}
}

// identityOf puts the referee's word for the client before that for their whole address, and both before the file.
func (s *server) identityOf(p *roster.Player) api.Identity {
	client := cmp.Or(p.Flow.Client, p.Addr)
	regular := s.config.Players.At(client.Addr())
	identity := api.Identity{Name: regular.Name, Team: regular.Team, Spectator: &regular.Spectator}
	identity = updated(identity, s.names[netip.AddrPortFrom(client.Addr(), 0)])
	return updated(identity, s.names[client])
}

// updated takes the fields that are set in the change.
func updated(old, change api.Identity) api.Identity {
	return api.Identity{
		Name:      cmp.Or(change.Name, old.Name),
		Team:      cmp.Or(change.Team, old.Team),
		Spectator: cmp.Or(change.Spectator, old.Spectator),
	}
}

// namedClients are in the order of their addresses.
func (s *server) namedClients() (clients []api.NamedClient) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, addr := range slices.SortedFunc(maps.Keys(s.names), netip.AddrPort.Compare) {
		clients = append(clients, api.NamedClient{Server: s.config.Name, Addr: addr, Identity: s.names[addr]})
	}
	return clients
}

// name changes a client's identity, and returns the whole of it.
func (s *server) name(addr netip.AddrPort, change api.Identity) api.NamedClient {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = map[netip.AddrPort]api.Identity{}
	}
	teams := s.config.TeamNames()
	for _, other := range s.names {
		teams.Add(other.Team)
	}
	change.Team = teams.Add(change.Team)
	s.names[addr] = updated(s.names[addr], change)
	s.clientsChanged = true
	return api.NamedClient{Server: s.config.Name, Addr: addr, Identity: s.names[addr]}
}

func (s *server) unname(addr netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.names, addr)
	s.clientsChanged = true
}

// restoreNames takes those of the clients that were named on this server.
func (s *server) restoreNames(clients []api.NamedClient) {
	for _, c := range clients {
		if c.Server == s.config.Name {
			s.name(c.Addr, c.Identity)
		}
	}
}
