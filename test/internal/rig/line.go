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

	"golang.org/x/sys/unix"

	"evenping/test/trace"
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
	// Down is what the server sends, after any hold. Up is what the client sends.
	Down, Up Traffic

	from, server  netip.AddrPort
	client        atomic.Pointer[netip.AddrPort]
	clientSide    *net.UDPConn
	serverSide    *net.UDPConn
	probeReceiver *net.UDPConn // on the server's host
	up, down      *delayQueue
	recorder      atomic.Pointer[recorder]

	mu     sync.Mutex
	probes []probeResult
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
	l.from = localAddr(l.serverSide)
	l.Addr = l.clientSide.LocalAddr().String()
	l.probeReceiver = server.ListenUDP(netip.AddrPortFrom(l.server.Addr(), 0).String())

	port := uint64(l.from.Port())
	l.up = newDelayQueue(t.Context(), rand.NewPCG(1, port))
	l.down = newDelayQueue(t.Context(), rand.NewPCG(2, port))
	l.Lengthen(rtt)

	receive(t, l.clientSide, l.fromClient)
	receive(t, l.serverSide, l.fromServer)
	receive(t, l.probeReceiver, l.probeReturned)
	l.startProbes(server)
	return l
}

// Lengthen changes the round trip by d.
func (l *Line) Lengthen(d time.Duration) {
	l.up.lengthen(d / 2)
	l.down.lengthen(d / 2)
}

// Spread gives each packet more delay, from an exponential distribution. The two ways' means add up to the given one.
// Packets stay in order, so a slow one holds up those behind it.
func (l *Line) Spread(mean time.Duration) {
	l.vary(func(_ time.Time, random *rand.Rand) time.Duration {
		return time.Duration(random.ExpFloat64() * float64(mean/2))
	})
}

// Replay adds a trace to the round trip from now on, half of it each way.
func (l *Line) Replay(t *trace.Trace) {
	start := time.Now()
	l.vary(func(arrived time.Time, _ *rand.Rand) time.Duration { return t.At(arrived.Sub(start)) / 2 })
}

func (l *Line) vary(eachWay func(time.Time, *rand.Rand) time.Duration) {
	l.up.vary(eachWay)
	l.down.vary(eachWay)
}

// Lose drops one packet in n at random, each way.
func (l *Line) Lose(n int) {
	l.up.lose(n)
	l.down.lose(n)
}

// startProbes uses a raw socket, because the game has the port that probes must leave from.
// Probes wait until the game's handshake is over, so that the agent sees a newcomer as it would without the rig.
func (l *Line) startProbes(server *Host) {
	const handshake = 500 * time.Millisecond
	from := &net.IPAddr{IP: l.server.Addr().AsSlice()}
	to := &net.IPAddr{IP: l.from.Addr().AsSlice()}
	var raw *net.IPConn
	server.Do(func() (err error) {
		raw, err = net.DialIP("ip4:udp", from, to)
		return err
	})
	server.t.Cleanup(func() { raw.Close() })
	Repeat(server.t, 11, func() {
		if first := l.Up.FirstPacket(); !first.IsZero() && time.Since(first) > handshake {
			_, _ = raw.Write(l.probe()) // a lost probe is one sample fewer
		}
	})
}

// probe is a UDP datagram with its header, and without a checksum.
func (l *Line) probe() []byte {
	const headerLength = 8
	payload := binary.BigEndian.AppendUint64(slices.Clone(probePrefix), uint64(time.Now().UnixNano()))
	header := make([]byte, headerLength)
	binary.BigEndian.PutUint16(header[0:], l.server.Port())
	binary.BigEndian.PutUint16(header[2:], l.from.Port())
	binary.BigEndian.PutUint16(header[4:], uint16(headerLength+len(payload)))
	return append(header, payload...)
}

func (l *Line) fromClient(d datagram) {
	l.client.Store(&d.from)
	l.Up.note(d)
	l.up.add(d.arrived, func(time.Time) {
		l.record(Packet{At: time.Now(), From: l.from, To: l.server, Payload: d.data})
		_, _ = l.serverSide.WriteToUDPAddrPort(d.data, l.server)
	})
}

func (l *Line) fromServer(d datagram) {
	if bytes.HasPrefix(d.data, probePrefix) {
		probe := binary.BigEndian.AppendUint64(d.data, uint64(d.arrived.UnixNano()))
		l.down.add(d.arrived, func(due time.Time) { l.returnProbe(probe, due) })
		return
	}
	l.Down.note(d)
	l.down.add(d.arrived, func(time.Time) {
		l.record(Packet{At: d.arrived, From: l.server, To: l.from, Payload: d.data})
		if client := l.client.Load(); client != nil {
			_, _ = l.clientSide.WriteToUDPAddrPort(d.data, *client)
		}
	})
}

// returnProbe sends a probe back from where the client is, and writes into it how late the line was.
func (l *Line) returnProbe(probe []byte, atClient time.Time) {
	l.up.add(atClient, func(due time.Time) {
		probe = binary.BigEndian.AppendUint64(probe, uint64(time.Since(due)))
		_, _ = l.serverSide.WriteToUDPAddrPort(probe, localAddr(l.probeReceiver))
	})
}

func (l *Line) probeReturned(d datagram) {
	figures := d.data[len(probePrefix):]
	sent := time.Unix(0, int64(binary.BigEndian.Uint64(figures)))
	atLine := time.Unix(0, int64(binary.BigEndian.Uint64(figures[8:])))
	late := time.Duration(binary.BigEndian.Uint64(figures[16:]))

	l.mu.Lock()
	defer l.mu.Unlock()
	l.probes = append(l.probes, probeResult{sent: sent, roundTrip: d.arrived.Sub(sent), hold: atLine.Sub(sent), late: late})
}

type probeResult struct {
	sent      time.Time
	roundTrip time.Duration
	// hold is the part of the round trip before the line.
	hold time.Duration
	// late is the part of the round trip in which the line waited for a timer or a core.
	late time.Duration
}

// RoundTrip is the median of the span's probes that have come back, or 0 if none has.
func (l *Line) RoundTrip(span Span) time.Duration {
	return l.median(span, func(p probeResult) time.Duration { return p.roundTrip })
}

// MeanRoundTrip is the mean of the span's probes that have come back, or 0 if none has.
func (l *Line) MeanRoundTrip(span Span) time.Duration {
	return mean(l.figures(span, func(p probeResult) time.Duration { return p.roundTrip }))
}

// TrimmedRoundTrip is MeanRoundTrip without the top and the bottom tenth.
func (l *Line) TrimmedRoundTrip(span Span) time.Duration {
	return trace.TrimmedMean(l.figures(span, func(p probeResult) time.Duration { return p.roundTrip }))
}

// MeanHold is the mean time that the probes took from the game's port to the line. Any delay of the agent's is in it.
func (l *Line) MeanHold(span Span) time.Duration {
	return mean(l.figures(span, func(p probeResult) time.Duration { return p.hold }))
}

// RoundTripOnTime is RoundTrip without the line's own lateness. With many lines on few cores,
// that is several milliseconds and changes from second to second. All time spent on the server's host still counts.
func (l *Line) RoundTripOnTime(span Span) time.Duration {
	return l.median(span, func(p probeResult) time.Duration { return p.roundTrip - p.late })
}

func (l *Line) median(span Span, figure func(probeResult) time.Duration) time.Duration {
	figures := l.figures(span, figure)
	if len(figures) == 0 {
		return 0
	}
	return Quantile(figures, 0.5)
}

func mean(figures []time.Duration) time.Duration {
	var sum time.Duration
	for _, figure := range figures {
		sum += figure
	}
	return sum / time.Duration(max(1, len(figures)))
}

func (l *Line) figures(span Span, figure func(probeResult) time.Duration) (figures []time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.probes {
		if span.has(p.sent) {
			figures = append(figures, figure(p))
		}
	}
	return figures
}

func localAddr(conn *net.UDPConn) netip.AddrPort {
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

type datagram struct {
	data []byte
	from netip.AddrPort
	// arrived is by the kernel's clock, so a reader that waits for a core does not lengthen the line.
	arrived time.Time
}

// receive passes on each datagram in the background, until conn is closed.
func receive(t T, conn *net.UDPConn, handle func(datagram)) {
	t.Helper()
	SetOption(t, conn, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	go func() {
		buffer := make([]byte, 1<<16)
		control := make([]byte, 64)
		for {
			n, controlLen, _, from, err := conn.ReadMsgUDPAddrPort(buffer, control)
			if err != nil {
				return
			}
			handle(datagram{data: slices.Clone(buffer[:n]), from: from, arrived: kernelTime(control[:controlLen])})
		}
	}()
}
