package rig

import (
	"fmt"
	"net/netip"
	"os/exec"
	"sync"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// SendLog notes when a server's socket sends each packet, before any hold.
//
// It is for means over a short time. The agent may move a single packet to measure. A probe that waits behind that
// packet is one of only 11 in its second, so probes would give it too much weight.
type SendLog struct {
	t T

	mu   sync.Mutex
	sent map[sendID][]time.Time
}

type sendID struct {
	to      netip.AddrPort
	payload payloadHash
}

// LogSends watches a UDP port over IPv4 until the test ends. A capture on the host's own device would see packets
// only after the hold, so nftables copies them to a spare device first.
func LogSends(server *Host, port uint16) *SendLog {
	server.t.Helper()
	Need(server.t, "nft")
	server.Connect("copy0", server, "copy1", "arp off")
	server.output(exec.Command("nft", fmt.Sprintf(`add table ip copies
		add chain ip copies sent { type filter hook output priority 0; }
		add rule ip copies sent udp sport %d dup to 169.254.0.1 device copy0`, port)))

	s := &SendLog{t: server.t, sent: map[sendID][]time.Time{}}
	capture(server, "copy0", s.note)
	return s
}

func (s *SendLog) note(packet gopacket.Packet, at time.Time) {
	ip, isIPv4 := packet.NetworkLayer().(*layers.IPv4)
	udp, isUDP := packet.TransportLayer().(*layers.UDP)
	if !isIPv4 || !isUDP {
		return
	}
	addr, _ := netip.AddrFromSlice(ip.DstIP)
	id := sendID{to: netip.AddrPortFrom(addr, uint16(udp.DstPort)), payload: hashOf(udp.Payload)}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent[id] = append(s.sent[id], at)
}

// RoundTrips has a player's mean round trip in each whole second of the span: the mean hold of the game's packets,
// plus the median of the rest of the way. The line must be steady. Probes stand in for a second without packets.
func (s *SendLog) RoundTrips(line *Line, span Span) (rtts []time.Duration) {
	s.t.Helper()
	holds := s.holds(line, span)
	if len(holds) == 0 {
		s.t.Fatalf("%s got none of the game's packets", line.from)
	}
	rest := line.median(span, func(p probeResult) time.Duration { return p.roundTrip - p.hold })
	for i, second := range span.Cut(time.Second) {
		hold := mean(holds[i])
		if len(holds[i]) == 0 {
			hold = line.MeanHold(second)
		}
		rtts = append(rtts, hold+rest)
	}
	return rtts
}

// holds are the times from the socket to the line, by the second of the span in which each packet was sent.
func (s *SendLog) holds(line *Line, span Span) map[int][]time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	holds := map[int][]time.Duration{}
	// Equal packets arrive in the order in which they were sent.
	seen := map[payloadHash]int{}
	for _, packet := range line.Down.snapshot() {
		sent := s.sent[sendID{to: line.from, payload: packet.payload}]
		i := seen[packet.payload]
		if i == len(sent) || sent[i].After(packet.at) {
			continue // it was sent before the log began
		}
		seen[packet.payload]++
		if span.has(sent[i]) {
			second := int(sent[i].Sub(span.From) / time.Second)
			holds[second] = append(holds[second], packet.at.Sub(sent[i]))
		}
	}
	return holds
}
