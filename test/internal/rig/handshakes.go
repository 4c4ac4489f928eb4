package rig

import (
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// HandshakeLog times TCP handshakes at a device on the server's side: from the SYN-ACK to the client's answer.
// The server's own socket cannot tell that behind a SYN proxy.
type HandshakeLog struct {
	t T

	mu       sync.Mutex
	accepted map[netip.AddrPort]time.Time
	took     map[netip.AddrPort]time.Duration
}

// LogHandshakes watches an Ethernet device until stop is called.
func LogHandshakes(h *Host, device string) (l *HandshakeLog, stop func()) {
	h.t.Helper()
	l = &HandshakeLog{t: h.t, accepted: map[netip.AddrPort]time.Time{}, took: map[netip.AddrPort]time.Duration{}}
	return l, capture(h, device, l.note)
}

func (l *HandshakeLog) note(packet gopacket.Packet, at time.Time) {
	tcp, isTCP := packet.TransportLayer().(*layers.TCP)
	if !isTCP {
		return
	}
	from, to := packet.NetworkLayer().NetworkFlow().Endpoints()
	l.mu.Lock()
	defer l.mu.Unlock()
	if tcp.SYN && tcp.ACK {
		l.accepted[addrPortOf(to, tcp.DstPort)] = at
		return
	}
	client := addrPortOf(from, tcp.SrcPort)
	if accepted, ok := l.accepted[client]; ok {
		l.took[client] = at.Sub(accepted)
		delete(l.accepted, client)
	}
}

func addrPortOf(host gopacket.Endpoint, port layers.TCPPort) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(host.Raw())
	return netip.AddrPortFrom(addr, uint16(port))
}

// RoundTrip waits for the client's handshake to end.
func (l *HandshakeLog) RoundTrip(client string) (took time.Duration) {
	l.t.Helper()
	Eventually(l.t, 5*time.Second, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		took = l.took[netip.MustParseAddrPort(client)]
		if took == 0 {
			return fmt.Errorf("%s has not ended its handshake", client)
		}
		return nil
	})
	return took
}
