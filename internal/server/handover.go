package server

import (
	"cmp"
	"net/netip"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/game"
	"evenping/internal/referee"
	"evenping/internal/roster"
)

// After this long, players may have gone, and their lines changed.
const handoverLifetime = time.Minute

// Carried is what a server takes from the one before, after a restart or a change of settings.
type Carried struct {
	Controls balancer.Controls
	Rulings  referee.Rulings
	Players  Handover
}

// Handover is a server's players at one time. It is a part of the saved state.
type Handover struct {
	Origin
	At      time.Time `json:"at"`
	Players []Player  `json:"players"`
}

// Origin says where and how players were found and measured.
type Origin struct {
	Game   string     `json:"game"`
	Addr   netip.Addr `json:"game_addr,omitzero"`
	Port   uint16     `json:"game_port"`
	Roster string     `json:"roster"`
	Source string     `json:"ping_source"`
}

// Player is what need not be found out again.
type Player struct {
	// Addr is as the player was listed, and Flow is where their packets went.
	Addr netip.AddrPort `json:"addr"`
	Flow netip.AddrPort `json:"flow,omitzero"`
	Slot int            `json:"slot"`
	Name string         `json:"name"`
	// Form is the one that their packets have proved, if those are read in user space.
	Form string `json:"form,omitempty"`
	// Their base lies from Low to High, unless both are 0.
	Low  api.Millis `json:"low_ms,omitempty"`
	High api.Millis `json:"high_ms,omitempty"`
}

// Carry returns what a server that starts over needs of this one.
func (s *Server) Carry() Carried {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Carried{Controls: s.balancer.Controls(), Rulings: s.rulings, Players: s.handOver()}
}

func (s *Server) handOver() Handover {
	if len(s.outcome.players) == 0 && len(s.inheritance.ranges) > 0 {
		return s.inheritance.players // they are not listed yet
	}

	saved := Handover{At: time.Now(), Origin: originOf(&s.config)}
	for i := range s.outcome.players {
		p := &s.outcome.players[i]
		tracked := s.meter.Tracked(p.Addr, p.Flow)
		if tracked.Unproven {
			continue
		}
		saved.Players = append(saved.Players, Player{
			Addr: p.Addr, Flow: p.Flow.Client, Slot: p.Slot, Name: s.listed[i].Name, Form: tracked.Form,
			Low: api.ToMillis(p.Range.Low), High: api.ToMillis(p.Range.High),
		})
	}
	return saved
}

func originOf(c *config.Server) Origin {
	return Origin{
		Game: c.Game.Name, Addr: c.GameAddr, Port: c.GamePort, Roster: string(c.Game.Roster), Source: string(c.Source),
	}
}

// inheritance is what the server before has left, until a cycle has used it.
type inheritance struct {
	// delays are those that were still in the kernel.
	delays  map[netip.AddrPort]time.Duration
	players Handover
	// ranges are of the players who are not listed yet.
	ranges map[netip.AddrPort]balancer.Range
}

// takeOver also tells the meter and the source of the players.
func (h *inheritance) takeOver(saved Handover, s *parts, source roster.Source) {
	if saved.Origin != originOf(&s.config) || time.Since(saved.At).Abs() > handoverLifetime {
		return
	}
	h.players = saved
	h.ranges = make(map[netip.AddrPort]balancer.Range, len(saved.Players))
	var listed []roster.Player
	for _, p := range saved.Players {
		client := cmp.Or(p.Flow, p.Addr)
		h.ranges[client] = balancer.Range{Low: p.Low.Duration(), High: p.High.Duration()}
		listed = append(listed, roster.Player{Slot: p.Slot, Name: p.Name, Addr: p.Addr})
		if p.Form != "" || s.config.Game.Roster == game.FromTraffic {
			s.meter.Seed(client, p.Form)
		}
	}
	if resumer, ok := source.(roster.Resumer); ok && len(listed) > 0 {
		resumer.Resume(listed)
	}
}

// takeRange returns a player's range from before the handover, once.
func (h *inheritance) takeRange(p *roster.Player) balancer.Range {
	if h.ranges == nil {
		return balancer.Range{}
	}
	client := cmp.Or(p.Flow.Client, p.Addr)
	if client.Port() == 0 && p.Sharing == 1 {
		client = h.onlyClient(client.Addr()) // the game shows no port, and the flow is not learned yet
	}
	found := h.ranges[client]
	delete(h.ranges, client)
	return found
}

// onlyClient returns the zero value unless exactly one was at the address.
func (h *inheritance) onlyClient(addr netip.Addr) (only netip.AddrPort) {
	for client := range h.ranges {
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

func (h *inheritance) expire() {
	if time.Since(h.players.At) > handoverLifetime {
		h.players = Handover{}
		h.ranges = nil
	}
}
