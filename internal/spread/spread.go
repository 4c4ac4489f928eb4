// Package spread says what each player's resulting round trip is, and how far apart those of a match are,
// so that status, the live view, the metrics and the report agree.
package spread

import (
	"evenping/api"
	"evenping/balancer"
)

// Spread gathers round trips. Its zero value has none.
type Spread struct {
	base, result extremes
	unmeasured   int
}

// extremes keeps the least and the most of some values.
type extremes struct {
	count       int
	least, most api.Millis
}

func (e *extremes) add(m api.Millis) {
	if e.count == 0 {
		e.least = m
		e.most = m
	}
	e.count++
	e.least = min(e.least, m)
	e.most = max(e.most, m)
}

// Of gathers a server's players.
func Of(players []api.Player) Spread {
	var s Spread
	for _, p := range players {
		s.Add(p.Reason, p.Base, p.Stamped)
	}
	return s
}

// Add counts a player, unless they are idle, exempt or a spectator.
func (s *Spread) Add(reason string, base *api.Millis, stamped api.Millis) {
	if !counts(reason) {
		return
	}
	if base == nil {
		s.unmeasured++
		return
	}
	s.base.add(*base)
	s.result.add(Result(reason, *base, stamped))
}

func counts(reason string) bool {
	switch balancer.Reason(reason) {
	case balancer.Idle, balancer.Exempt, balancer.Spectator:
		return false
	}
	return true
}

// Unmeasured counts the players who belong in the spread, but have no round trip.
func (s Spread) Unmeasured() int { return s.unmeasured }

// Known reports whether there are two players to compare.
func (s Spread) Known() bool { return s.base.count > 1 }

// Before is the highest base round trip less the lowest.
func (s Spread) Before() api.Millis { return s.base.most - s.base.least }

// After is the same for their results.
func (s Spread) After() api.Millis { return s.result.most - s.result.least }
