package rig

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A probe is out of band to a Quake engine, though no engine ever sees one.
var probePrefix = []byte("\xff\xff\xff\xffprobe")

// Line is a UDP proxy that puts a game client at a distance from its server.
//
// To time the player's true round trip, it sends probes from the game's own port
// along the player's flow, and turns them round where the client is.
type Line struct {
	// Addr is what the client connects to.
	Addr string

	server        netip.AddrPort
	client        atomic.Pointer[netip.AddrPort]
	clientSide    *net.UDPConn
	serverSide    *net.UDPConn
	probeReceiver *net.UDPConn // on the server's host
	up, down      *delayQueue

	mu     sync.Mutex
	probes []arrival
}

// NewLine forwards from the players' host, using the address from, to the game on the server's host.
func NewLine(players *Host, from string, server *Host, game string, rtt time.Duration) *Line {
	t := players.t
	t.Helper()
	l := &Line{
		server:     netip.MustParseAddrPort(game),
		clientSide: players.ListenUDP("127.0.0.1:0"),
		serverSide: players.ListenUDP(from),
	}
	l.Addr = l.clientSide.LocalAddr().String()
	l.probeReceiver = server.ListenUDP(netip.AddrPortFrom(l.server.Addr(), 0).String())

	port := uint64(localAddr(l.serverSide).Port())
	l.up = newDelayQueue(t.Context(), rand.NewPCG(1, port))
	l.down = newDelayQueue(t.Context(), rand.NewPCG(2, port))
	l.Lengthen(rtt)

	go readPackets(l.clientSide, l.fromClient)
	go readPackets(l.serverSide, l.fromServer)
	go readPackets(l.probeReceiver, l.probeReturned)
	l.startProbes(server)
	return l
}

// Lengthen changes the round trip by d.
func (l *Line) Lengthen(d time.Duration) {
	l.up.lengthen(d / 2)
	l.down.lengthen(d / 2)
}

// Lose drops one packet in n at random, each way.
func (l *Line) Lose(n int) {
	l.up.lose(n)
	l.down.lose(n)
}

// startProbes uses a raw socket, because the game has the port that probes must leave from.
func (l *Line) startProbes(server *Host) {
	from := &net.IPAddr{IP: l.server.Addr().AsSlice()}
	to := &net.IPAddr{IP: localAddr(l.serverSide).Addr().AsSlice()}
	var raw *net.IPConn
	server.Do(func() (err error) {
		raw, err = net.DialIP("ip4:udp", from, to)
		return err
	})
	server.t.Cleanup(func() { raw.Close() })
	Repeat(server.t, 11, func() { _, _ = raw.Write(l.probe()) }) // a lost probe is one sample fewer
}

// probe is a UDP datagram with its header, and without a checksum.
func (l *Line) probe() []byte {
	const headerLength = 8
	payload := binary.BigEndian.AppendUint64(slices.Clone(probePrefix), uint64(time.Now().UnixNano()))
	header := make([]byte, headerLength)
	binary.BigEndian.PutUint16(header[0:], l.server.Port())
	binary.BigEndian.PutUint16(header[2:], localAddr(l.serverSide).Port())
	binary.BigEndian.PutUint16(header[4:], uint16(headerLength+len(payload)))
	return append(header, payload...)
}

func (l *Line) fromClient(packet []byte, from netip.AddrPort) {
	l.client.Store(&from)
	l.up.add(func() { _, _ = l.serverSide.WriteToUDPAddrPort(packet, l.server) })
}

func (l *Line) fromServer(packet []byte, _ netip.AddrPort) {
	l.down.add(func() {
		if bytes.HasPrefix(packet, probePrefix) {
			l.up.add(func() { _, _ = l.serverSide.WriteToUDPAddrPort(packet, localAddr(l.probeReceiver)) })
			return
		}
		if client := l.client.Load(); client != nil {
			_, _ = l.clientSide.WriteToUDPAddrPort(packet, *client)
		}
	})
}

func (l *Line) probeReturned(packet []byte, _ netip.AddrPort) {
	sent := time.Unix(0, int64(binary.BigEndian.Uint64(packet[len(probePrefix):])))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probes = append(l.probes, arrival{sent: sent, hold: time.Since(sent)})
}

// RoundTrip is the median of the span's probes that have come back, or 0 if none has.
func (l *Line) RoundTrip(span Span) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	var rtts []time.Duration
	for _, p := range l.probes {
		if span.has(p.sent) {
			rtts = append(rtts, p.hold)
		}
	}
	if len(rtts) == 0 {
		return 0
	}
	return Quantile(rtts, 0.5)
}

func localAddr(conn *net.UDPConn) netip.AddrPort {
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

// readPackets passes on a copy of each packet, until conn is closed.
func readPackets(conn *net.UDPConn, handle func(packet []byte, from netip.AddrPort)) {
	buffer := make([]byte, 1<<16)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		handle(slices.Clone(buffer[:n]), from)
	}
}
