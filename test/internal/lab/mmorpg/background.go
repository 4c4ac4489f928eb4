package mmorpg

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"evenping/test/internal/rig"

	"golang.org/x/sys/unix"
)

const (
	bulkFlows = 10 // each way
	chunk     = 32 << 10
)

// otherTraffic is what shares the bottleneck with the game. Down is from the servers' side to the players'.
type otherTraffic struct {
	near, far site
	down, up  bulk
	udpDown   *udpCount // nil without UDP
}

// newOtherTraffic makes the sites and connections that the condition needs, and sends nothing yet.
func newOtherTraffic(network *dumbbell, c condition) *otherTraffic {
	o := new(otherTraffic)
	if c.Bulk != "" || c.UDPDown+c.UDPUp > 0 {
		o.near = network.attach(network.servers, 0)
		o.far = network.attach(network.players, paperDistance)
	}
	if c.NoSACK {
		o.near.Sysctl("net/ipv4/tcp_sack", "0")
	}
	if c.Bulk != "" {
		o.down = transfers(network.t, o.near, o.far, c.Bulk)
		o.up = transfers(network.t, o.far, o.near, c.Bulk)
	}
	return o
}

func (o *otherTraffic) start(c condition, seeds *rand.Rand, span rig.Span) {
	o.down.start(seeds)
	o.up.start(seeds)
	if c.UDPDown > 0 {
		o.udpDown = startUDP(o.near, o.far, c.UDPDown, span)
	}
	if c.UDPUp > 0 {
		startUDP(o.far, o.near, c.UDPUp, span)
	}
}

// bulk is the sending ends of TCP transfers that run as fast as the link allows.
type bulk []*net.TCPConn

// transfers connects the transfers one way, and does not start them.
func transfers(t rig.T, from, to site, congestionControl string) (b bulk) {
	for _, c := range connect(from, 20, to, bulkFlows) {
		b = append(b, c.server)
		rig.Control(t, c.server, func(fd int) error {
			return unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, congestionControl)
		})
		rig.SetOption(t, c.client, unix.SOL_SOCKET, unix.SO_RCVLOWAT, chunk) // waking for each packet is slow to emulate
		go untilError(c.client.Read, 2*chunk)
	}
	return b
}

// start gives each a moment of its own within a second, so that they do not move in step.
func (b bulk) start(rng *rand.Rand) {
	for _, conn := range b {
		wait := time.Duration(rng.Int64N(int64(time.Second)))
		time.AfterFunc(wait, func() { untilError(conn.Write, chunk) })
	}
}

// untilError repeats a read or a write until the end of the trial closes its connection.
func untilError(transfer func([]byte) (int, error), size int) {
	buffer := make([]byte, size)
	for {
		if _, err := transfer(buffer); err != nil {
			return
		}
	}
}

// delivered is the bytes that have been acknowledged.
func (b bulk) delivered(t rig.T) (bytes int) {
	for _, conn := range b {
		bytes += int(tcpInfo(t, conn).Bytes_acked)
	}
	return bytes
}

func tcpInfo(t rig.T, conn *net.TCPConn) (info *unix.TCPInfo) {
	rig.Control(t, conn, func(fd int) (err error) {
		info, err = unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		return err
	})
	return info
}

// The paper's three constant flows: a packet's size from the IP header on, and its share of the packets.
var udpMix = []struct {
	size  int
	share float64
}{{40, 0.5}, {576, 0.1}, {1500, 0.4}}

// udpCount counts the packets that were sent within a span.
type udpCount struct{ sent, arrived atomic.Int64 }

// startUDP sends udpMix at the given rate. A packet's first byte is 1 if it was sent within the span, and so counts.
func startUDP(from, to site, mbps float64, span rig.Span) *udpCount {
	const ipAndUDPHeaders = 28
	count := new(udpCount)
	target := netip.AddrPortFrom(to.addr(1), 9)
	source := from.ListenUDP(netip.AddrPortFrom(from.addr(1), 0).String())
	sink := to.ListenUDP(target.String())

	receive := func(firstByte []byte) (int, error) {
		n, err := sink.Read(firstByte)
		if n == 1 && firstByte[0] == 1 {
			count.arrived.Add(1)
		}
		return n, err
	}
	go untilError(receive, 1)

	var meanSize float64
	for _, flow := range udpMix {
		meanSize += float64(flow.size) * flow.share
	}
	for _, flow := range udpMix {
		period := time.Duration(8 * meanSize / flow.share / mbps * float64(time.Microsecond))
		due := time.Now()
		send := func(packet []byte) (int, error) {
			due = due.Add(period)
			time.Sleep(time.Until(due))
			packet[0] = 0
			if within(span, due) {
				packet[0] = 1
				count.sent.Add(1)
			}
			return source.WriteToUDPAddrPort(packet, target)
		}
		go untilError(send, flow.size-ipAndUDPHeaders)
	}
	return count
}

func (c *udpCount) lossPercent() float64 {
	return 100 * (1 - float64(c.arrived.Load())/float64(c.sent.Load()))
}

func within(span rig.Span, t time.Time) bool { return !t.Before(span.From) && t.Before(span.To) }
