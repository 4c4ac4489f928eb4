package systemd

import (
	"net"
	"net/netip"
	"syscall"
)

// With listenVariable set, this test binary is a container's game server.
const listenVariable = "LISTEN"

// handOverSocket is where a test waits for such a server's socket.
const handOverSocket = "/test/hand-over.sock"

// runInContainer opens a UDP socket, in the container's network and cgroup, and passes it to the test.
// The test then plays the server on it. This returns when the test hangs up.
func runInContainer(addr string) error {
	game, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(addr)))
	if err != nil {
		return err
	}
	test, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: handOverSocket})
	if err != nil {
		return err
	}
	file, err := game.File()
	if err != nil {
		return err
	}
	if _, _, err := test.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(file.Fd())), nil); err != nil {
		return err
	}
	_, err = test.Read(make([]byte, 1))
	return err
}
