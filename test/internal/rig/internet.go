package rig

import (
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Internet joins a router and the players' host by devices named wan0. It delays each IP
// packet by half of its player's round trip, so it gives a TCP connection a true distance.
func Internet(router, players *Host, distances map[netip.Addr]time.Duration) {
	router.t.Helper()
	near := router.OpenTUN("wan0")
	far := players.OpenTUN("wan0")
	go forwardDelayed(near, far, distances, destinationOf)
	go forwardDelayed(far, near, distances, sourceOf)
}

// OpenTUN makes a TUN device, which lasts until the test ends.
func (h *Host) OpenTUN(name string) (tun *os.File) {
	h.t.Helper()
	h.Do(func() error {
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request, _ := unix.NewIfreq(name)
		request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		tun = os.NewFile(uintptr(fd), name)
		return err
	})
	h.t.Cleanup(func() { tun.Close() })
	h.IP("link set " + name + " up")
	return tun
}

func isIPv6(packet []byte) bool { return packet[0]>>4 == 6 }

func sourceOf(packet []byte) netip.Addr {
	if isIPv6(packet) {
		return netip.AddrFrom16([16]byte(packet[8:]))
	}
	return netip.AddrFrom4([4]byte(packet[12:]))
}

func destinationOf(packet []byte) netip.Addr {
	if isIPv6(packet) {
		return netip.AddrFrom16([16]byte(packet[24:]))
	}
	return netip.AddrFrom4([4]byte(packet[16:]))
}

// forwardDelayed gives each player a queue, so that a far one's packets do not hold up a near one's.
func forwardDelayed(from, to *os.File, distances map[netip.Addr]time.Duration, playerOf func([]byte) netip.Addr) {
	type packet struct {
		due  time.Time
		data []byte
	}
	lines := map[netip.Addr]chan packet{}
	for addr := range distances {
		line := make(chan packet, 4096)
		lines[addr] = line
		defer close(line)
		go func() {
			for p := range line {
				time.Sleep(time.Until(p.due))
				_, _ = to.Write(p.data) // it fails only once the test is over
			}
		}()
	}
	buffer := make([]byte, 1<<16)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		player := playerOf(buffer)
		if line := lines[player]; line != nil {
			line <- packet{time.Now().Add(distances[player] / 2), slices.Clone(buffer[:n])}
		}
	}
}
