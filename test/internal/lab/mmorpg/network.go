package mmorpg

import (
	"fmt"
	"net"
	"net/netip"
	"time"

	"evenping/test/internal/rig"
)

const (
	gamePort = 3724
	// Rates count from the IP header on, as the paper's do. The bucket holds two packets.
	rateLimit = "root handle 1: stab overhead -14 tbf rate 10mbit burst 3000 limit 1000000"
	queue     = "parent 1: pfifo limit 100"
)

// dumbbell is two routers with the bottleneck between them, and sites on either side.
//
// All queues and delays are on the routers. A forwarded packet has no socket,
// so they hold no sender back, and the agent has the server's device to itself.
type dumbbell struct {
	t                rig.T
	servers, players *rig.Host
	sites            byte
}

// site is a host that answers to all of 198.19.number.0/24.
type site struct {
	*rig.Host
	t      rig.T
	number byte
}

func newDumbbell(t rig.T) *dumbbell {
	d := &dumbbell{t: t, servers: rig.NewHost(t), players: rig.NewHost(t)}
	d.servers.Connect("bottleneck", d.players, "bottleneck", "")
	for i, router := range []*rig.Host{d.servers, d.players} {
		router.Forward()
		router.IP(fmt.Sprintf("addr add 198.18.0.%d/24 dev bottleneck", 1+i))
		router.IP(fmt.Sprintf("route add default via 198.18.0.%d", 2-i))
		router.Run("tc qdisc add dev bottleneck " + rateLimit)
		router.Run("tc qdisc add dev bottleneck " + queue)
	}
	return d
}

// attach makes a site. Its whole round trip is added to the packets that go to it.
func (d *dumbbell) attach(router *rig.Host, distance time.Duration) site {
	d.sites++
	s := site{Host: rig.NewHost(d.t), t: d.t, number: d.sites}
	port := fmt.Sprint("site", d.sites)
	// With segmentation offload, several packets would take one place in the queue.
	s.Connect("eth0", router, port, "gso_max_segs 1")
	own := fmt.Sprintf("198.18.%d.2", s.number)
	gateway := fmt.Sprintf("198.18.%d.1", s.number)
	addresses := netip.PrefixFrom(s.addr(0), 24)
	s.IP("addr add "+own+"/24 dev eth0", "route add default via "+gateway)
	s.IP(fmt.Sprintf("route add local %s dev lo", addresses))
	router.IP("addr add "+gateway+"/24 dev "+port, fmt.Sprintf("route add %s via %s", addresses, own))
	if distance > 0 {
		router.Run(fmt.Sprintf("tc qdisc add dev %s root netem limit 100000 delay %dus", port, distance.Microseconds()))
	}
	return s
}

func (s site) addr(i int) netip.Addr { return netip.AddrFrom4([4]byte{198, 19, s.number, byte(i)}) }

// connection is both ends of a TCP connection.
type connection struct{ server, client *net.TCPConn }

// connect makes n connections to the server's port, each from an address of its own.
func connect(server site, port uint16, client site, n int) []connection {
	var listener *net.TCPListener
	at := net.TCPAddrFromAddrPort(netip.AddrPortFrom(server.addr(1), port))
	server.Do(func() (err error) {
		// Go would listen for Multipath TCP.
		config := net.ListenConfig{KeepAlive: -1}
		config.SetMultipathTCP(false)
		l, err := config.Listen(server.t.Context(), "tcp4", at.String())
		listener, _ = l.(*net.TCPListener)
		return err
	})
	defer listener.Close()

	connections := make([]connection, n)
	for i := range connections {
		c := &connections[i]
		client.Do(func() (err error) {
			from := &net.TCPAddr{IP: client.addr(1 + i).AsSlice()}
			c.client, err = net.DialTCP("tcp4", from, at)
			if err != nil {
				return err
			}
			c.server, err = listener.AcceptTCP()
			return err
		})
		server.t.Cleanup(func() {
			for _, end := range []*net.TCPConn{c.server, c.client} {
				_ = end.SetLinger(0) // what is unsent would keep the namespace alive
				end.Close()
			}
		})
	}
	return connections
}
