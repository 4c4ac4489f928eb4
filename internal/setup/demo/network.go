package demo

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

const device = "demo0"

// network is two namespaces and a veth pair. They have no names, so however the
// demo ends, the kernel removes them.
type network struct {
	server, players *namespace
}

func newNetwork() (_ *network, err error) {
	n := &network{server: newNamespace(), players: newNamespace()}
	defer func() {
		if err != nil {
			n.close()
		}
	}()
	if errors.Is(n.server.err, syscall.EPERM) {
		return nil, errors.New("the demo makes network namespaces, which needs root: run `sudo evenping demo`")
	}

	var players []netip.Addr
	for _, who := range profiles {
		players = append(players, who.addr)
	}
	err = n.server.do(func() error {
		veth := netlink.NewVeth(netlink.NewLinkAttrs())
		veth.Name = device
		veth.PeerName = device
		veth.PeerNamespace = netlink.NsFd(n.players.handle)
		return errors.Join(n.players.err, netlink.LinkAdd(veth), bringUp("lo"), bringUp(device, serverAddr.Addr()))
	})
	if err == nil {
		err = n.players.do(func() error { return bringUp(device, players...) })
	}
	if err != nil {
		return nil, fmt.Errorf("making the demo's network: %w", err)
	}
	return n, nil
}

func (n *network) close() {
	close(n.server.work)
	close(n.players.work)
}

func bringUp(name string, addrs ...netip.Addr) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return err
	}
	for _, addr := range addrs {
		subnet := &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(24, 32)}
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: subnet}); err != nil {
			return err
		}
	}
	return netlink.LinkSetUp(link)
}

// namespace is a thread in a network namespace of its own. Sockets and processes made there stay there.
type namespace struct {
	handle netns.NsHandle
	err    error // from making it
	work   chan func()
}

func newNamespace() *namespace {
	ns := &namespace{work: make(chan func())}
	made := make(chan struct{})
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		ns.handle, ns.err = netns.New()
		if ns.err == nil {
			defer ns.handle.Close()
		}
		close(made)
		for f := range ns.work {
			f()
		}
	}()
	<-made
	return ns
}

// do runs f in the namespace.
func (ns *namespace) do(f func() error) error {
	if ns.err != nil {
		return ns.err
	}
	result := make(chan error)
	ns.work <- func() { result <- f() }
	return <-result
}

func (ns *namespace) listen(addr netip.AddrPort) (conn *net.UDPConn, err error) {
	err = ns.do(func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(addr))
		return err
	})
	return conn, err
}
