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
	near, far := router.openTUN("wan0"), players.openTUN("wan0")
	go carry(near, far, distances, 1)
	go carry(far, near, distances, 0)
}

func (h *Host) openTUN(name string) (tun *os.File) {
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

// carry finds the player in the source address (0) or the destination (1).
func carry(from, to *os.File, distances map[netip.Addr]time.Duration, field int) {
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
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		player, _ := netip.AddrFromSlice(buffer[12+4*field:][:4])
		if buffer[0]>>4 == 6 {
			player, _ = netip.AddrFromSlice(buffer[8+16*field:][:16])
		}
		if line := lines[player]; line != nil {
			line <- packet{time.Now().Add(distances[player] / 2), slices.Clone(buffer[:n])}
		}
	}
}
