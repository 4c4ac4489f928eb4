package demo

import (
	"crypto/rand"
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"time"

	"evenping/internal/standin"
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

func decode(data []byte) (p packet, ok bool) {
	_, err := binary.Decode(data, binary.LittleEndian, &p)
	return p, err == nil && p.Step <= acknowledgement && int(p.Slot) < len(profiles)
}

// receive hands on datagrams until the socket is closed.
func receive(conn *net.UDPConn, handle func(data []byte, from netip.AddrPort)) {
	buffer := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		handle(buffer[:n], from)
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
	g := &game{server: newServer(conn), done: make(chan struct{})}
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

// server plays the game, and leaves rcon to a stand-in for ioquake3.
type server struct {
	conn     *net.UDPConn
	password string
	rcon     *standin.Server
	// pings are each slot's latest samples.
	pings [][]time.Duration
}

// A ping is the mean of so many samples, as in Quake 3.
const pingSamples = 32

func newServer(conn *net.UDPConn) *server {
	password := rand.Text()
	return &server{
		conn:     conn,
		password: password,
		rcon:     standin.New(standin.IOQuake3, password),
		pings:    make([][]time.Duration, len(profiles)),
	}
}

func (s *server) handle(data []byte, from netip.AddrPort) {
	if standin.IsConnectionless(data) {
		s.rcon.SetPlayers(s.statusRows()...)
		s.rcon.Answer(s.conn, data, net.UDPAddrFromAddrPort(from))
		return
	}
	p, ok := decode(data)
	if !ok {
		return
	}
	switch p.Step {
	case move:
		p.Step = snapshot
		p.ServerClock = clock()
		send(s.conn, p, from)
	case acknowledgement:
		pings := s.pings[p.Slot]
		pings = append(pings, clock()-p.ServerClock)
		s.pings[p.Slot] = pings[max(0, len(pings)-pingSamples):]
	}
}

func (s *server) statusRows() []standin.Player {
	var rows []standin.Player
	for slot, who := range profiles {
		addr := netip.AddrPortFrom(who.addr, 0)
		rows = append(rows, standin.Player{Slot: slot, Name: who.name, Addr: addr, Ping: meanPing(s.pings[slot])})
	}
	return rows
}

func meanPing(samples []time.Duration) time.Duration {
	if len(samples) == 0 {
		return 999 * time.Millisecond // what Quake 3 prints for no measurement
	}
	var sum time.Duration
	for _, sample := range samples {
		sum += sample
	}
	return sum / time.Duration(len(samples))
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

func (p *player) handle(data []byte, _ netip.AddrPort) {
	in, ok := decode(data)
	if !ok {
		return
	}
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
