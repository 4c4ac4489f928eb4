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
	bottleneck = "root handle 1: stab overhead -14 tbf rate 10mbit burst 3000 limit 1000000"
	queue      = "parent 1: pfifo limit 100"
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
	d.servers.Connect("neck", d.players, "neck", "")
	for i, router := range []*rig.Host{d.servers, d.players} {
		router.Forward()
		router.IP(fmt.Sprintf("addr add 198.18.0.%d/24 dev neck", 1+i), fmt.Sprintf("route add default via 198.18.0.%d", 2-i))
		router.Run("tc qdisc add dev neck " + bottleneck)
		router.Run("tc qdisc add dev neck " + queue)
	}
	return d
}

// attach makes a site, whose whole distance lies on the way to it.
func (d *dumbbell) attach(router *rig.Host, distance time.Duration) site {
	d.sites++
	s, port := site{rig.NewHost(d.t), d.t, d.sites}, fmt.Sprint("site", d.sites)
	// With segmentation offload, several packets would take one place in the queue.
	s.Connect("eth0", router, port, "gso_max_segs 1")
	own, gateway := fmt.Sprintf("198.18.%d.2", s.number), fmt.Sprintf("198.18.%d.1", s.number)
	addresses := netip.PrefixFrom(s.addr(0), 24)
	s.IP("addr add "+own+"/24 dev eth0", "route add default via "+gateway, fmt.Sprintf("route add local %s dev lo", addresses))
	router.IP("addr add "+gateway+"/24 dev "+port, fmt.Sprintf("route add %s via %s", addresses, own))
	if distance > 0 {
		router.Run(fmt.Sprintf("tc qdisc add dev %s root netem limit 100000 delay %dus", port, distance.Microseconds()))
	}
	return s
}

func (s site) addr(i int) netip.Addr { return netip.AddrFrom4([4]byte{198, 19, s.number, byte(i)}) }

// connection has both ends of one.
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
			if c.client, err = net.DialTCP("tcp4", &net.TCPAddr{IP: client.addr(1 + i).AsSlice()}, at); err == nil {
				c.server, err = listener.AcceptTCP()
			}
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
