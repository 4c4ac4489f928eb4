package hold

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/loader/internal/qdisc"
)

const tunPath = "/dev/net/tun"

// How many packets may wait for the loop to read them. Past that they go unheld.
const tapQueueLen = 16384

// tap is the device through which packets reach the hold. It goes when
// its descriptor closes, and the program then lets packets pass.
type tap struct {
	fd      int
	ifindex int
}

// openTAP makes a TUN device instead if the packets have no Ethernet header.
func openTAP(ethernet bool) (tap, error) {
	fd, err := unix.Open(tunPath, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return tap{}, fmt.Errorf("%s cannot be opened: %w", tunPath, err)
	}
	ifindex, err := configureTAP(fd, ethernet)
	if err != nil {
		unix.Close(fd)
		return tap{}, fmt.Errorf("its TAP device cannot be made: %w", err)
	}
	return tap{fd: fd, ifindex: ifindex}, nil
}

func configureTAP(fd int, ethernet bool) (ifindex int, err error) {
	request, err := unix.NewIfreq("evenping%d")
	if err != nil {
		return 0, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if ethernet {
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return 0, err
	}
	link, err := netlink.LinkByName(request.Name())
	if err != nil {
		return 0, err
	}
	ifindex = link.Attrs().Index
	_ = netlink.LinkSetIP6AddrGenMode(link, nl.IN6_ADDR_GEN_MODE_NONE) // fails where IPv6 is off
	return ifindex, errors.Join(
		netlink.LinkSetTxQLen(link, tapQueueLen),
		// A queue would accept packets on behalf of a loop that cannot take them.
		qdisc.SetNoQueue(ifindex),
		qdisc.AddClsact(ifindex),
	)
}

func (t tap) close() { unix.Close(t.fd) }
