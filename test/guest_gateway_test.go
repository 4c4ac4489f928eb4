//go:build guest

package test

import (
	"io"
	"testing"
	"time"

	"evenping/test/internal/rig"

	"golang.org/x/sys/unix"
)

// A veth never makes its qdisc wait, so fq's maxrate stands in for a full link.
func TestADownloadThroughAGatewayQueuesNoLonger(t *testing.T) {
	queueing := func(withAgent bool) time.Duration {
		l := newLAN(t, "fq", oneQueue)
		l.box.Run("tc qdisc add dev eth0 root handle 1: fq maxrate 10mbit")
		server := l.addServerBehind()
		server.IP("link set eth0 gso_max_segs 1")
		if withAgent {
			wantLagHolds(t, l.start(), 200, l.flow(server.ListenUDP("192.0.2.2:27960"), ann4))
		}
		// Other congestion controls keep the queue short by themselves.
		server.Sysctl("net/ipv4/tcp_congestion_control", "reno")
		const size = 50_000
		download, conn := rig.TCPFlow(server, "192.0.2.2:80", l.players, bob4, size)
		stop := rig.Play(t, 50, size, download) // twice what the link carries
		time.Sleep(2 * second)
		var roundTrips []time.Duration
		for range 20 {
			time.Sleep(100 * ms)
			rig.Control(t, conn, func(fd int) error {
				info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
				if err == nil {
					roundTrips = append(roundTrips, time.Duration(info.Rtt)*time.Microsecond)
				}
				return err
			})
		}
		rig.Must(t, conn.SetLinger(0))
		conn.Close()
		stop()
		return rig.Quantile(roundTrips, 0.5)
	}
	without := queueing(false)
	with := queueing(true)
	t.Logf("measured: the download's round trip is %s without the agent, and %s with it", without, with)
	if without < 20*ms {
		t.Error("the link was not full")
	}
	if with > without+without/10 {
		t.Error("the agent makes the queue longer")
	}
}

func TestAGatewayKeepsItsFQCoDel(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	server := l.addServerBehind()
	l.box.IP("link del eth0")
	near := l.box.OpenTUN("tun0")
	far := l.players.OpenTUN("tun0")
	addressBox(l.box, "tun0")
	addressPlayers(l.players, "tun0")
	go func() { _, _ = io.Copy(struct{ io.Writer }{far}, struct{ io.Reader }{near}) }() // a packet to a read

	agent := l.box.StartAgent(rig.Launch{Args: []string{"--interface", "tun0", "--backend", "fq"}, Config: "#"})
	flow := l.flow(server.ListenUDP("192.0.2.2:27960"), ann4)
	wantLagHolds(t, agent, 1000, flow)
	wantText(t, l.box.Run("tc qdisc show dev tun0"), "qdisc fq_codel 0: root")
}
