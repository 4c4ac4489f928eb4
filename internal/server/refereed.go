package server

import (
	"cmp"
	"net/netip"
	"time"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/referee"
)

// Config returns the server's latest configuration, which must not be changed.
func (s *Server) Config() *config.Server { return s.login.Load() }

// Hold keeps the cycle from running until release is called.
func (s *Server) Hold() (controls referee.Controls, release func()) {
	s.mu.Lock()
	return referee.Controls{Config: &s.config, Balancer: s.balancer, TeamsWarning: s.outcome.teamsWarning}, s.mu.Unlock
}

// Rulings returns what a referee has said of the clients.
func (s *Server) Rulings() referee.Rulings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rulings
}

// SetRulings takes effect with the next cycle.
func (s *Server) SetRulings(rulings referee.Rulings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rulingsChanged = s.rulingsChanged || !s.rulings.Equal(rulings)
	s.rulings = rulings
}

// HasTeams reports whether the game tells the teams itself.
func (s *Server) HasTeams() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roster.HasTeams
}

// InheritsDelays reports, before the first cycle, whether delays have outlasted a restart.
func (s *Server) InheritsDelays() bool { return len(s.inheritance.delays) > 0 }

// RefreshRoles asks the game who is a spectator, as soon as it may be asked.
func (s *Server) RefreshRoles() { s.source.RefreshRoles() }

// Say tells all players something, if the game can.
func (s *Server) Say(text string) { s.source.Say(text) }

// Clients lists the players as of the last cycle.
func (s *Server) Clients() []referee.Client {
	s.mu.Lock()
	defer s.mu.Unlock()

	atIP := map[netip.Addr]int{}
	for _, p := range s.outcome.players {
		atIP[p.Addr.Addr()]++
	}
	var clients []referee.Client
	for _, p := range s.outcome.players {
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
func (s *Server) SettledSince(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	tellsRoles := !s.roster.RolesAt.IsZero() && s.roster.State() == api.OK && len(s.outcome.players) > 0
	rolesAreOld := tellsRoles && s.roster.RolesAt.Before(t)
	return !rolesAreOld && !s.rulingsChanged
}
