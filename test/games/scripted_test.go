package games

import (
	"bytes"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// These clients do just enough to be listed by a server.

const (
	connectionless = "\xff\xff\xff\xff"
	stringCommand  = "\x04"
)

// request sends a connectionless packet, and returns what follows prefix in the answer.
func request(t *testing.T, conn *net.UDPConn, server netip.AddrPort, text, prefix string) string {
	t.Helper()
	_, err := conn.WriteToUDPAddrPort([]byte(connectionless+text), server)
	rig.Must(t, err)
	rig.Must(t, conn.SetReadDeadline(time.Now().Add(20*second)))
	defer func() { rig.Must(t, conn.SetReadDeadline(time.Time{})) }()
	buffer := make([]byte, 2048)
	for {
		n, err := conn.Read(buffer)
		rig.Must(t, err)
		if rest, ok := strings.CutPrefix(string(buffer[:n]), connectionless+prefix); ok {
			rest, _, _ = strings.Cut(rest, "\x00")
			return rest
		}
	}
}

// eachPacket calls f with what is at least eight bytes long, until conn is closed.
func eachPacket(conn *net.UDPConn, f func([]byte)) {
	buffer := make([]byte, 2048)
	for {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if n >= 8 && !bytes.HasPrefix(buffer, []byte(connectionless)) {
			f(buffer[:n])
		}
	}
}
