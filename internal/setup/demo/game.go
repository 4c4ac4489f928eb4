package demo

import (
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"time"

	"evenping/api"
)

// The practice game has three steps: a player sends a move, the server answers it
// with a snapshot, and the player acknowledges that. So both sides time round trips.
type step uint8

const (
	move step = iota
	snapshot
	acknowledgement
)

// packet carries each side's clock there and back.
type packet struct {
	Step                     step
	Slot                     uint8
	PlayerClock, ServerClock time.Duration
}

var began = time.Now()

func clock() time.Duration { return time.Since(began) }

func send(conn *net.UDPConn, p packet, to netip.AddrPort) {
	data, _ := binary.Append(nil, binary.LittleEndian, p)
	_, _ = conn.WriteToUDPAddrPort(data, to) // a game lives with a lost packet
}

// receive hands on packets until the socket is closed.
func receive(conn *net.UDPConn, handle func(p packet, from netip.AddrPort)) {
	buffer := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		var p packet
		_, err = binary.Decode(buffer[:n], binary.LittleEndian, &p)
		if err == nil && int(p.Slot) < len(profiles) {
			handle(p, from)
		}
	}
}

type game struct {
	server  *server
	players []*player
	done    chan struct{}
}

func startGame(n *network) (*game, error) {
	conn, err := n.server.listen(serverAddr)
	if err != nil {
		return nil, err
	}
	g := &game{
		server: &server{conn: conn, pings: make([][]time.Duration, len(profiles))},
		done:   make(chan struct{}),
	}
	go receive(conn, g.server.handle)
	for slot, who := range profiles {
		conn, err := n.players.listen(netip.AddrPortFrom(who.addr, 0))
		if err != nil {
			g.stop()
			return nil, err
		}
		p := &player{profile: who, conn: conn}
		g.players = append(g.players, p)
		go receive(conn, p.handle)
		go p.play(uint8(slot), g.done)
	}
	return g, nil
}

func (g *game) stop() {
	close(g.done)
	g.server.conn.Close()
	for _, p := range g.players {
		p.conn.Close()
	}
}

// server answers the players' moves, and measures their pings as a game does.
type server struct {
	conn *net.UDPConn

	mu sync.Mutex
	// pings are each slot's latest samples.
	pings [][]time.Duration
}

// A ping is the mean of so many samples, as in Quake 3.
const pingSamples = 32

func (s *server) handle(p packet, from netip.AddrPort) {
	switch p.Step {
	case move:
		p.Step = snapshot
		p.ServerClock = clock()
		send(s.conn, p, from)
	case acknowledgement:
		s.mu.Lock()
		defer s.mu.Unlock()
		pings := s.pings[p.Slot]
		pings = append(pings, clock()-p.ServerClock)
		s.pings[p.Slot] = pings[max(0, len(pings)-pingSamples):]
	}
}

// roster is what a game's plugin would push.
func (s *server) roster() api.Roster {
	s.mu.Lock()
	defer s.mu.Unlock()
	var roster api.Roster
	for slot, who := range profiles {
		player := api.RosterPlayer{Name: who.name, Addr: who.addr.String(), Ping: meanPing(s.pings[slot])}
		roster.Players = append(roster.Players, player)
	}
	return roster
}

func meanPing(samples []time.Duration) *api.Millis {
	if len(samples) == 0 {
		return nil
	}
	var sum time.Duration
	for _, sample := range samples {
		sum += sample
	}
	return new(api.ToMillis(sum / time.Duration(len(samples))))
}

// player makes its own distance, by delaying each packet, in and out, by half of it.
type player struct {
	profile
	conn *net.UDPConn

	mu   sync.Mutex
	rtts []time.Duration
}

func (p *player) play(slot uint8, done <-chan struct{}) {
	tick := time.Tick(20 * time.Millisecond)
	for {
		select {
		case <-done:
			return
		case <-tick:
			p.transmit(packet{Step: move, Slot: slot, PlayerClock: clock()})
		}
	}
}

func (p *player) transmit(out packet) {
	time.AfterFunc(p.distance/2, func() { send(p.conn, out, serverAddr) })
}

func (p *player) handle(in packet, _ netip.AddrPort) {
	time.AfterFunc(p.distance/2, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rtts = append(p.rtts, clock()-in.PlayerClock)
		in.Step = acknowledgement
		p.transmit(in)
	})
}

// takeRoundTrips returns those measured since the last call.
func (p *player) takeRoundTrips() []time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	rtts := p.rtts
	p.rtts = nil
	return rtts
}
