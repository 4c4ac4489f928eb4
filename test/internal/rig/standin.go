package rig

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"evenping/test/standin"
)

// StandIn is a game server's socket that answers rcon as Quake 3 does, with pings that follow real packets.
type StandIn struct {
	*net.UDPConn

	mu      sync.Mutex
	players []*StandInPlayer
	muted   atomic.Bool
}

// StandInPlayer reads a ping of Distance plus what Flow's packets really take.
type StandInPlayer struct {
	Flow     *Flow
	Distance time.Duration
	// Frame, if set, is what the ping is rounded up to.
	Frame time.Duration
}

// NewStandIn prints clients' ports, as id's engine does, or like OpenArena does not.
func NewStandIn(h *Host, addr string, ports bool) *StandIn {
	h.t.Helper()
	return StandInOn(h.ListenUDP(addr), ports)
}

// StandInOn is NewStandIn for a socket that is open already.
func StandInOn(conn *net.UDPConn, ports bool) *StandIn {
	engine := standin.Named("openarena")
	if ports {
		engine = standin.Named("quake3")
	}
	s := &StandIn{UDPConn: conn}
	go s.serve(standin.New(engine.WithoutRateLimit(), Password))
	return s
}

// serve answers until the socket is closed.
func (s *StandIn) serve(server *standin.Server) {
	buffer := make([]byte, 1500)
	for {
		n, from, err := s.ReadFrom(buffer)
		if err != nil {
			return
		}
		if standin.IsConnectionless(buffer[:n]) && !s.muted.Load() {
			server.SetPlayers(s.statusRows()...)
			server.Answer(s.UDPConn, buffer[:n], from)
		}
	}
}

// Mute makes it ignore rcon, or with false answer again.
func (s *StandIn) Mute(muted bool) { s.muted.Store(muted) }

// SetPlayers replaces the players. Their slots follow their order; nil is a free slot.
func (s *StandIn) SetPlayers(players ...*StandInPlayer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.players = players
}

func (s *StandIn) statusRows() []standin.Player {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rows []standin.Player
	for slot, p := range s.players {
		if p == nil {
			continue
		}
		rows = append(rows, standin.Player{
			Slot:  slot,
			Name:  fmt.Sprint("p", slot),
			Addr:  netip.MustParseAddrPort(p.Flow.Addr),
			Qport: slot,
			Ping:  p.ping(),
		})
	}
	return rows
}

func (p *StandInPlayer) ping() time.Duration {
	ping := (p.Distance + p.Flow.LatestHold()).Round(time.Millisecond)
	if p.Frame > 0 {
		ping = ping.Truncate(p.Frame) + p.Frame
	}
	return min(ping, 999*time.Millisecond)
}
