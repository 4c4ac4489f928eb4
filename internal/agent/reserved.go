package agent

import (
	"net/netip"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/roster"
	"evenping/loader"
)

// appendReserved lets a player who comes back have their delay from the first packet on, whatever its port.
// If packets go on and nobody is listed, the roster has lost a player. Nobody measures them, so their delay ends.
func (s *server) appendReserved(delays []loader.Delay, reserved []balancer.Reservation) []loader.Delay {
	before := s.unlistedSince
	s.unlistedSince = nil
	for _, r := range reserved {
		anyPort := netip.AddrPortFrom(r.Addr, 0)
		since, known := before[r.Addr]
		if !known {
			since = time.Now()
		}
		lost := time.Since(since) >= roster.SilenceLimit
		if !lost {
			delays = append(delays, loader.Delay{Client: anyPort, Added: r.Added})
		}
		// Without a delay, the kernel may no longer see the packets.
		if lost || s.sendsTo(anyPort) {
			if s.unlistedSince == nil {
				s.unlistedSince = map[netip.Addr]time.Time{}
			}
			s.unlistedSince[r.Addr] = since
		}
	}
	return delays
}

func (s *server) sendsTo(client netip.AddrPort) bool {
	flows := s.datapath.AppendFlows(nil, s.config.Packets(), client)
	return slices.ContainsFunc(flows, func(flow loader.Flow) bool { return flow.Active() })
}
