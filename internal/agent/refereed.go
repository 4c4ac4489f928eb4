package agent

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/referee"
)

// Config returns the server's latest configuration, which must not be changed.
func (s *server) Config() *config.Server { return s.login.Load() }

// Hold keeps the cycle from running until release is called.
func (s *server) Hold() (controls referee.Controls, release func()) {
	s.mu.Lock()
	return referee.Controls{Config: &s.config, Balancer: s.balancer, TeamsWarning: s.teamsWarning}, s.mu.Unlock
}

// Rulings returns what a referee has said of the clients.
func (s *server) Rulings() referee.Rulings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rulings
}

// SetRulings takes effect with the next cycle.
func (s *server) SetRulings(rulings referee.Rulings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rulingsChanged = s.rulingsChanged || !s.rulings.Equal(rulings)
	s.rulings = rulings
}

// HasTeams reports whether the game tells the teams itself.
func (s *server) HasTeams() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roster.HasTeams
}

// InheritsDelays reports, before the first cycle, whether delays have outlasted a restart.
func (s *server) InheritsDelays() bool { return len(s.inherited) > 0 }

// RefreshRoles asks the game who is a spectator, as soon as it may be asked.
func (s *server) RefreshRoles() { s.source.RefreshRoles() }

// Say tells all players something, if the game can.
func (s *server) Say(text string) { s.source.Say(text) }

// Clients lists the players as of the last cycle.
func (s *server) Clients() []referee.Client {
	s.mu.Lock()
	defer s.mu.Unlock()

	atIP := map[netip.Addr]int{}
	for _, p := range s.players {
		atIP[p.Addr.Addr()]++
	}
	var clients []referee.Client
	for _, p := range s.players {
		c := referee.Client{Server: s, Slot: p.Slot, Name: p.Name, Addr: netip.AddrPortFrom(p.Addr.Addr(), 0)}
		if atIP[p.Addr.Addr()] > 1 {
			c.Addr = cmp.Or(p.Flow.Client, p.Addr)
			c.Indistinct = p.Guessed || c.Addr.Port() == 0
		}
		clients = append(clients, c)
	}
	return clients
}

// SettledSince reports whether a cycle has used the latest rulings, and roles from after that time.
func (s *server) SettledSince(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	tellsRoles := !s.roster.RolesAt.IsZero() && s.roster.State() == api.OK && len(s.players) > 0
	rolesAreOld := tellsRoles && s.roster.RolesAt.Before(t)
	return !rolesAreOld && !s.rulingsChanged
}

// identify gives the roster's players what the referee and the config file say of them. The caller holds s.mu.
func (s *server) identify() {
	s.listed = s.roster.Players
	if len(s.rulings.Names)+len(s.config.Players) == 0 {
		return
	}
	s.roster.Players = slices.Clone(s.listed) // the source's own must not be changed

	uses := map[string]int{}
	for i := range s.roster.Players {
		p := &s.roster.Players[i]
		identity := s.rulings.IdentityOf(&s.config, cmp.Or(p.Flow.Client, p.Addr))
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
