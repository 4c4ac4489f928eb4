// Package spread says how far apart a match's round trips are, so that the live view,
// the metrics and the report agree.
package spread

import (
	"evenping/api"
	"evenping/balancer"
)

// Spread gathers round trips. Its zero value has none.
type Spread struct {
	players      int
	base, result span
}

type span struct{ least, most api.Millis }

func (s span) with(m api.Millis) span { return span{min(s.least, m), max(s.most, m)} }

// Of gathers a server's players.
func Of(players []api.Player) (s Spread) {
	for _, p := range players {
		s.Add(p.Reason, p.Base, p.Stamped)
	}
	return s
}

// Add counts a player, unless they are unmeasured, idle, exempt or a spectator.
func (s *Spread) Add(reason string, base *api.Millis, stamped api.Millis) {
	if r := balancer.Reason(reason); base == nil || r == balancer.Idle || r == balancer.Exempt || r == balancer.Spectator {
		return
	}
	result := *base + stamped
	if s.players++; s.players == 1 {
		s.base, s.result = span{*base, *base}, span{result, result}
	}
	s.base, s.result = s.base.with(*base), s.result.with(result)
}

// Known reports whether there are two players to compare.
func (s Spread) Known() bool { return s.players > 1 }

// Before is the highest base round trip less the lowest.
func (s Spread) Before() api.Millis { return s.base.most - s.base.least }

// After is the same with the stamped delays added.
func (s Spread) After() api.Millis { return s.result.most - s.result.least }
