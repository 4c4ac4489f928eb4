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

// Line is a UDP relay that puts a game client at a distance from its server.
//
// To time the player's true round trip, it sends probes from the game's own port
// along the player's flow, and turns them round where the client is.
type Line struct {
	// Addr is what the client connects to.
	Addr string

	server    netip.AddrPort
	inner     *net.UDPConn // faces the client
	outer     *net.UDPConn // faces the server
	probeHome *net.UDPConn
	client    atomic.Pointer[netip.AddrPort]
	up, down  chan<- func()
	oneWay    atomic.Int64
	lossEvery atomic.Int64

	mu     sync.Mutex
	probes []arrival
}

// NewLine relays from the players' host, using the address from, to the game on the server's host.
func NewLine(players *Host, from string, server *Host, game string, rtt time.Duration) *Line {
	t := players.t
	t.Helper()
	l := &Line{server: netip.MustParseAddrPort(game), inner: players.ListenUDP("127.0.0.1:0"), outer: players.ListenUDP(from)}
	l.Addr, l.probeHome = l.inner.LocalAddr().String(), server.ListenUDP(netip.AddrPortFrom(l.server.Addr(), 0).String())
	l.Lengthen(rtt)
	l.up, l.down = l.delayed(t.Context().Done(), 1), l.delayed(t.Context().Done(), 2)
	go each(l.inner, l.fromClient)
	go each(l.outer, l.fromServer)
	go each(l.probeHome, l.probeReturned)

	var raw *net.IPConn
	server.Do(func() (err error) {
		raw, err = net.DialIP("ip4:udp", &net.IPAddr{IP: l.server.Addr().AsSlice()}, &net.IPAddr{IP: local(l.outer).Addr().AsSlice()})
		return err
	})
	t.Cleanup(func() { raw.Close() })
	Repeat(t, 11, func() { _, _ = raw.Write(l.probe()) }) // a lost probe is one sample fewer
	return l
}

// Lengthen changes the round trip by d.
func (l *Line) Lengthen(d time.Duration) { l.oneWay.Add(int64(d / 2)) }

// Lose drops one packet in n at random, each way.
func (l *Line) Lose(n int) { l.lossEvery.Store(int64(n)) }

// probe is a UDP datagram with its header, and without a checksum.
func (l *Line) probe() []byte {
	payload := binary.BigEndian.AppendUint64(slices.Clone(probePrefix), uint64(time.Now().UnixNano()))
	header, _ := binary.Append(nil, binary.BigEndian, []uint16{l.server.Port(), local(l.outer).Port(), uint16(8 + len(payload)), 0})
	return append(header, payload...)
}

func (l *Line) fromClient(packet []byte, from netip.AddrPort) {
	l.client.Store(&from)
	l.up <- func() { _, _ = l.outer.WriteToUDPAddrPort(packet, l.server) }
}

func (l *Line) fromServer(packet []byte, _ netip.AddrPort) {
	l.down <- func() {
		if bytes.HasPrefix(packet, probePrefix) {
			l.up <- func() { _, _ = l.outer.WriteToUDPAddrPort(packet, local(l.probeHome)) }
		} else if client := l.client.Load(); client != nil {
			_, _ = l.inner.WriteToUDPAddrPort(packet, *client)
		}
	}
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

func local(conn *net.UDPConn) netip.AddrPort {
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

func each(conn *net.UDPConn, handle func(packet []byte, from netip.AddrPort)) {
	for buffer := make([]byte, 1<<16); ; {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		handle(slices.Clone(buffer[:n]), from)
	}
}

// delayed runs each function that it is sent, in order, after the line's delay.
func (l *Line) delayed(done <-chan struct{}, seed uint64) chan<- func() {
	type job struct {
		due time.Time
		run func()
	}
	in, queue := make(chan func(), 4096), make(chan job, 4096)
	go func() {
		defer close(queue)
		for rng := rand.New(rand.NewPCG(seed, uint64(local(l.outer).Port()))); ; {
			select {
			case <-done:
				return
			case run := <-in:
				if n := l.lossEvery.Load(); n == 0 || rng.Int64N(n) > 0 {
					queue <- job{time.Now().Add(time.Duration(l.oneWay.Load())), run}
				}
			}
		}
	}()
	go func() {
		for j := range queue {
			time.Sleep(time.Until(j.due))
			j.run()
		}
	}()
	return in
}
