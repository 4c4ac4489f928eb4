package games

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"evenping/test/internal/bot/quake3"
	"evenping/test/internal/rig"
	"evenping/test/standin"
)

// A scripted game has a format's handshake and headers, and nothing else. It runs in a guest, keeps exact rates,
// and stands in for engines that Debian lacks.

const scriptedPort = 27960

// scriptedFormat says what the packets look like.
type scriptedFormat struct {
	name string
	// engine names the stand-in that answers rcon. Without one, the agent is told only the port.
	engine    string
	settings  []string
	handshake []exchange
	// update is the server's packet with the given number, and numberOf reads what a client would acknowledge in it.
	update   func(number uint32) []byte
	numberOf func(update []byte) (number uint32, ok bool)
	// move is the packet of a client's frame. answer, if set, is one that it sends for a number as soon as it has it.
	move   func(sequence, acknowledged uint32) []byte
	answer func(number uint32) []byte
	// slips makes a client's frames come at another moment every 10 s, as a real one's do after a slow frame.
	slips bool
}

type exchange struct{ request, answer string }

const scriptedQport uint16 = 4242

var scriptedQuake3 = quakeFamily("quake3", "quake3", func(sequence, acknowledged uint32) []byte {
	return quake3.Header(int32(sequence), scriptedQport, int32(acknowledged))
})

var scriptedGoldSrc = quakeFamily("goldsrc", "hlds", func(s, a uint32) []byte { return pack(s, a) })

var scriptedFormats = []scriptedFormat{
	scriptedQuake3,
	quakeFamily("netchan", "q2pro", func(s, a uint32) []byte { return pack(s, a, scriptedQport) }),
	scriptedGoldSrc,
	// Nobody has confirmed this format, so by default the agent would first check it against the game's ping.
	quakeFamily("cod", "cod2", func(s, a uint32) []byte { return pack(s, scriptedQport, uint8(0x31), a) },
		`ping_source = "wire"`),
	scriptedLiteNetLib(),
}

type clientHeader func(sequence, acknowledged uint32) []byte

func quakeFamily(name, engine string, header clientHeader, settings ...string) scriptedFormat {
	return scriptedFormat{
		name: name, engine: engine, settings: settings,
		handshake: []exchange{
			{connectionless + "getchallenge", connectionless + "challengeResponse 1234"},
			{connectionless + "connect 1234", connectionless + "connectResponse"},
		},
		update:   func(number uint32) []byte { return pack(number, []byte("the rest of a snapshot")) },
		numberOf: func(update []byte) (uint32, bool) { return binary.LittleEndian.Uint32(update), true },
		move: func(sequence, acknowledged uint32) []byte {
			// The scripted server takes its pings from the last four bytes, whatever the header.
			return pack(header(sequence, acknowledged), []byte("the rest of a move"), acknowledged)
		},
	}
}

// scriptedLiteNetLib has a ping in place of every twentieth update, which is once a second at 20 Hz.
func scriptedLiteNetLib() scriptedFormat {
	const unreliable, ping, pong uint8 = 0, 3, 4
	return scriptedFormat{
		name:      "litenetlib",
		handshake: []exchange{{"\x05a request to connect", "\x06it is accepted"}},
		update: func(number uint32) []byte {
			if number%20 == 0 {
				return pack(ping, uint16(number/20))
			}
			return pack(unreliable, number, []byte("the rest of an update"))
		},
		numberOf: func(update []byte) (uint32, bool) {
			return uint32(binary.LittleEndian.Uint16(update[1:])), update[0] == ping
		},
		move: func(sequence, _ uint32) []byte { return pack(unreliable, sequence, []byte("the rest of a move")) },
		// The library answers a ping in its receiving thread, whatever the game's frames.
		answer: func(number uint32) []byte { return pack(pong, uint16(number), time.Now().UnixNano()) },
	}
}

func pack(fields ...any) (packet []byte) {
	for _, field := range fields {
		packet, _ = binary.Append(packet, binary.LittleEndian, field) // each has a fixed size
	}
	return packet
}

// game has a server and clients that send so many packets a second.
func (f scriptedFormat) game(serverHertz, clientHertz int) udpGame {
	return udpGame{
		port: scriptedPort, frame: second / time.Duration(clientHertz),
		start: func(t *testing.T, host *rig.Host) { f.serve(t, host, serverHertz) },
		join:  func(t *testing.T, host *rig.Host, _, server string) { f.join(t, host, server, clientHertz) },
	}
}

func (f scriptedFormat) config(bed testbed, settings ...string) string {
	settings = slices.Concat(f.settings, settings)
	if f.engine == "" {
		return udpGame{port: scriptedPort}.config(settings...)
	}
	return rconConfig(standin.Named(f.engine).Game, bed, settings...)
}

func rconConfig(game string, bed testbed, settings ...string) string {
	return fmt.Sprintf("[[server]]\nname = \"game\"\ngame = %q\nrcon = %q\n%s\n",
		game, bed.game, strings.Join(settings, "\n"))
}

type scriptedServer struct {
	format scriptedFormat
	conn   *net.UDPConn
	// rcon is nil if the format has no engine.
	rcon *standin.Server

	mu      sync.Mutex
	players []*scriptedPlayer
}

type scriptedPlayer struct {
	addr netip.AddrPort
	// sent has the time of each update. The first has the number 1.
	sent         []time.Time
	acknowledged uint32
	pings        []time.Duration
}

// ping is the mean of the last few. As a game's own, it includes any delay and the client's wait.
func (p *scriptedPlayer) ping() time.Duration {
	recent := p.pings[max(0, len(p.pings)-16):]
	var sum time.Duration
	for _, ping := range recent {
		sum += ping
	}
	return (sum / time.Duration(max(1, len(recent)))).Round(ms)
}

func (f scriptedFormat) serve(t *testing.T, host *rig.Host, hertz int) {
	s := &scriptedServer{format: f, conn: host.ListenUDP(fmt.Sprint("0.0.0.0:", scriptedPort))}
	if f.engine != "" {
		s.rcon = standin.New(standin.Named(f.engine), rig.Password)
	}
	rig.Repeat(t, hertz, s.sendUpdates)
	go func() {
		buffer := make([]byte, 1500)
		for {
			n, from, err := s.conn.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			s.answer(buffer[:n], netip.AddrPortFrom(from.Addr().Unmap(), from.Port()))
		}
	}()
}

func (s *scriptedServer) sendUpdates() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.players {
		p.sent = append(p.sent, time.Now())
		_, _ = s.conn.WriteToUDPAddrPort(s.format.update(uint32(len(p.sent))), p.addr) // the test counts any loss
	}
}

func (s *scriptedServer) answer(packet []byte, from netip.AddrPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	handshake := s.format.handshake
	step := slices.IndexFunc(handshake, func(e exchange) bool { return e.request == string(packet) })
	switch {
	case step >= 0:
		_, _ = s.conn.WriteToUDPAddrPort([]byte(handshake[step].answer), from) // without it, the join fails
		if step == len(handshake)-1 {
			s.players = append(s.players, &scriptedPlayer{addr: from})
		}
	case s.rcon == nil:
	case standin.IsConnectionless(packet):
		s.rcon.SetPlayers(s.statusRows()...)
		s.rcon.Answer(s.conn, packet, net.UDPAddrFromAddrPort(from))
	default:
		s.notePing(from, binary.LittleEndian.Uint32(packet[len(packet)-4:]))
	}
}

func (s *scriptedServer) notePing(from netip.AddrPort, acknowledged uint32) {
	for _, p := range s.players {
		if p.addr == from && acknowledged > p.acknowledged {
			p.acknowledged = acknowledged
			p.pings = append(p.pings, time.Since(p.sent[acknowledged-1]))
		}
	}
}

func (s *scriptedServer) statusRows() (rows []standin.Player) {
	for slot, p := range s.players {
		name := fmt.Sprint("p", slot)
		rows = append(rows, standin.Player{Slot: slot, Name: name, Addr: p.addr, Qport: int(scriptedQport), Ping: p.ping()})
	}
	return rows
}

// join returns after the handshake.
func (f scriptedFormat) join(t *testing.T, host *rig.Host, addr string, hertz int) {
	t.Helper()
	conn := host.ListenUDP("127.0.0.1:0")
	server := netip.MustParseAddrPort(addr)
	buffer := make([]byte, 1500)
	rig.Must(t, conn.SetReadDeadline(time.Now().Add(5*second)))
	for _, step := range f.handshake {
		_, err := conn.WriteToUDPAddrPort([]byte(step.request), server)
		rig.Must(t, err)
		n, err := conn.Read(buffer)
		rig.Must(t, err)
		if !bytes.Equal(buffer[:n], []byte(step.answer)) {
			t.Fatalf("the server answers %q with %q", step.request, buffer[:n])
		}
	}
	rig.Must(t, conn.SetReadDeadline(time.Time{}))

	var newest atomic.Uint32
	go func() {
		for {
			n, err := conn.Read(buffer)
			if err != nil {
				return
			}
			number, ok := f.numberOf(buffer[:n])
			if !ok {
				continue
			}
			newest.Store(number)
			if f.answer != nil {
				_, _ = conn.WriteToUDPAddrPort(f.answer(number), server) // the test counts any loss
			}
		}
	}()
	var sequence uint32
	rig.Repeat(t, hertz, func() {
		if f.slips {
			slips := time.Duration(int(sequence) / (10 * hertz))
			tenthOfFrame := second / time.Duration(10*hertz)
			time.Sleep(3 * slips % 8 * tenthOfFrame)
		}
		sequence++
		move := f.move(sequence, newest.Load())
		_, _ = conn.WriteToUDPAddrPort(move, server) // the test counts any loss
	})
}
