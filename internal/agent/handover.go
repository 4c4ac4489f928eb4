package agent

import (
	"cmp"
	"net/netip"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/agent/state"
	"evenping/internal/config"
	"evenping/internal/game"
	"evenping/internal/roster"
)

// After this long, players may have gone, and their lines changed.
const handoverLifetime = time.Minute

// retune takes a configuration that differs only in its tuning. The error says why a lock is dropped.
func (s *server) retune(c config.Server) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config.Tuning = c.Tuning
	s.login.Store(&c)
	if !c.Announce {
		s.source.Announce(nil) // drops the messages that wait
	}
	return s.balancer.Reconfigure(s.balancerSettings())
}

// handOver returns what a server that starts over needs to know of this one's players.
func (s *server) handOver() state.Roster {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.players) == 0 && len(s.earlier) > 0 {
		return s.takenOver // they are not listed yet
	}

	saved := state.Roster{At: time.Now(), Origin: s.origin()}
	for i := range s.players {
		p := &s.players[i]
		tracked := s.meter.Tracked(p.Addr, p.Flow)
		if tracked.Unproven {
			continue
		}
		saved.Players = append(saved.Players, state.Player{
			Addr: p.Addr, Flow: p.Flow.Client, Slot: p.Slot, Name: s.listed[i].Name, Form: tracked.Form,
			Low: api.ToMillis(p.Range.Low), High: api.ToMillis(p.Range.High),
		})
	}
	return saved
}

func (s *server) origin() state.Origin {
	c := &s.config
	return state.Origin{
		Game: c.Game.Name, Addr: c.GameAddr, Port: c.GamePort, Roster: string(c.Game.Roster), Source: string(c.Source),
	}
}

// takeOver starts a new server with the players of the one before.
func (s *server) takeOver(saved state.Roster) {
	if saved.Origin != s.origin() || time.Since(saved.At).Abs() > handoverLifetime {
		return
	}
	s.takenOver = saved
	s.earlier = make(map[netip.AddrPort]balancer.Range, len(saved.Players))
	var listed []roster.Player
	for _, p := range saved.Players {
		client := cmp.Or(p.Flow, p.Addr)
		s.earlier[client] = balancer.Range{Low: p.Low.Duration(), High: p.High.Duration()}
		listed = append(listed, roster.Player{Slot: p.Slot, Name: p.Name, Addr: p.Addr})
		if p.Form != "" || s.config.Game.Roster == game.FromTraffic {
			s.meter.Seed(client, p.Form)
		}
	}
	if source, ok := s.source.(roster.Resumer); ok && len(listed) > 0 {
		source.Resume(listed)
	}
}

// takeEarlier returns a player's range from before the handover, once.
func (s *server) takeEarlier(p *roster.Player) balancer.Range {
	if s.earlier == nil {
		return balancer.Range{}
	}
	client := cmp.Or(p.Flow.Client, p.Addr)
	if client.Port() == 0 && p.Sharing == 1 {
		client = s.onlyEarlierClient(client.Addr()) // the game shows no port, and the flow is not learned yet
	}
	found := s.earlier[client]
	delete(s.earlier, client)
	return found
}

// onlyEarlierClient returns the zero value unless exactly one was at the address.
func (s *server) onlyEarlierClient(addr netip.Addr) (only netip.AddrPort) {
	for client := range s.earlier {
		if client.Addr() != addr {
			continue
		}
		if only.IsValid() {
			return netip.AddrPort{}
		}
		only = client
	}
	return only
}

func (s *server) expireHandover() {
	if time.Since(s.takenOver.At) > handoverLifetime {
		s.takenOver = state.Roster{}
		s.earlier = nil
	}
}

func (a *agent) handOver() map[string]state.Roster {
	rosters := map[string]state.Roster{}
	for _, s := range a.currentServers() {
		saved := s.handOver()
		if len(saved.Players) > 0 {
			rosters[s.config.Name] = saved
		}
	}
	return rosters
}
