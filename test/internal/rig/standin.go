package rig

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// StandIn is a game server's socket that answers rcon as Quake 3 does.
type StandIn struct {
	*net.UDPConn

	mu      sync.Mutex
	players []*StandInPlayer
	ports   bool
	muted   atomic.Bool
}

// StandInPlayer reads a ping of Distance plus what Flow's packets really take.
type StandInPlayer struct {
	Flow     *Flow
	Distance time.Duration
	// Frame, if set, is what the ping is rounded up to.
	Frame time.Duration
}

// NewStandIn prints clients' ports, as id's engine does, or like ioquake3 does not.
func NewStandIn(h *Host, addr string, ports bool) *StandIn {
	h.t.Helper()
	s := &StandIn{UDPConn: h.ListenUDP(addr), ports: ports}
	go func() {
		const outOfBand = "\xff\xff\xff\xff"
		request := make([]byte, 1500)
		for {
			n, from, err := s.ReadFromUDPAddrPort(request)
			if err != nil {
				return
			}
			if s.muted.Load() || !bytes.HasPrefix(request[:n], []byte(outOfBand+"rcon ")) {
				continue
			}
			reply := "Bad rconpassword.\n"
			if string(request[:n]) == outOfBand+"rcon "+Password+" status" {
				reply = s.status()
			} else if bytes.Contains(request[:n], []byte(Password)) {
				reply = "\n0 total cvars\n"
			}
			for part := range slices.Chunk([]byte(reply), 1007) {
				_, _ = s.WriteToUDPAddrPort(append([]byte(outOfBand+"print\n"), part...), from)
			}
		}
	}()
	return s
}

// Mute makes it ignore rcon, or with false answer again.
func (s *StandIn) Mute(muted bool) { s.muted.Store(muted) }

// SetPlayers replaces the players. Their slots follow their order; nil is a free slot.
func (s *StandIn) SetPlayers(players ...*StandInPlayer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.players = players
}

func (s *StandIn) status() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := "map: rig\nnum score ping name            lastmsg address               qport rate\n" +
		"--- ----- ---- --------------- ------- --------------------- ----- -----\n"
	for slot, p := range s.players {
		if p == nil {
			continue
		}
		addr, ping := p.Flow.Addr, (p.Distance + p.Flow.LatestHold()).Round(time.Millisecond)
		if p.Frame > 0 {
			ping = ping.Truncate(p.Frame) + p.Frame
		}
		if !s.ports {
			addr = netip.MustParseAddrPort(addr).Addr().String()
		}
		text += fmt.Sprintf("%3d %5d %4d %-18s%7d %-22s%5d %5d\n",
			slot, 0, min(ping.Milliseconds(), 999), fmt.Sprintf("p%d^7", slot), 0, addr, slot, 25000)
	}
	return text + "\n"
}
