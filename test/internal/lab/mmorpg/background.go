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

// bulk is the sending ends of transfers that take all that they can get.
type bulk []*net.TCPConn

// transfers connects the transfers one way, and does not start them.
func transfers(t rig.T, from, to site, control string) (b bulk) {
	for _, c := range connect(from, 20, to, bulkFlows) {
		b = append(b, c.server)
		rig.Control(t, c.server, func(fd int) error { return unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, control) })
		rig.SetOption(t, c.client, unix.SOL_SOCKET, unix.SO_RCVLOWAT, chunk) // waking for each packet is slow to emulate
		go untilError(c.client.Read, 2*chunk)
	}
	return b
}

// start gives each a moment of its own within a second, so that they do not move in step.
func (b bulk) start(rng *rand.Rand) {
	for _, conn := range b {
		time.AfterFunc(time.Duration(rng.Int64N(int64(time.Second))), func() { untilError(conn.Write, chunk) })
	}
}

func untilError(transfer func([]byte) (int, error), size int) {
	for buffer := make([]byte, size); ; {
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

// udpCount is of the packets that were sent within a span.
type udpCount struct{ sent, arrived atomic.Int64 }

func startUDP(from, to site, mbps float64, span rig.Span) *udpCount {
	const headers = 28
	count, target := new(udpCount), netip.AddrPortFrom(to.addr(1), 9)
	source, sink := from.ListenUDP(netip.AddrPortFrom(from.addr(1), 0).String()), to.ListenUDP(target.String())
	go untilError(func(mark []byte) (int, error) {
		n, err := sink.Read(mark)
		count.arrived.Add(int64(n) * int64(mark[0]))
		return n, err
	}, 1)

	var meanSize float64
	for _, flow := range udpMix {
		meanSize += float64(flow.size) * flow.share
	}
	for _, flow := range udpMix {
		due, period := time.Now(), time.Duration(8*meanSize/flow.share/mbps*float64(time.Microsecond))
		go untilError(func(packet []byte) (int, error) {
			due, packet[0] = due.Add(period), 0
			if time.Sleep(time.Until(due)); within(span, due) {
				packet[0] = 1
				count.sent.Add(1)
			}
			return source.WriteToUDPAddrPort(packet, target)
		}, flow.size-headers)
	}
	return count
}

func (c *udpCount) lossPercent() float64 {
	return 100 * (1 - float64(c.arrived.Load())/float64(c.sent.Load()))
}

func within(span rig.Span, t time.Time) bool { return !t.Before(span.From) && t.Before(span.To) }
