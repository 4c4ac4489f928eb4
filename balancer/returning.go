package balancer

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// A player who comes back from the same address within this time starts at their earlier delay.
	returnWithin = 5 * time.Minute
	// Of more players who have left, the earliest are forgotten.
	maxFormerPlayers = 64
)

// formerPlayer is what is remembered of a player who has left.
type formerPlayer struct {
	addr   netip.Addr
	team   string
	base   time.Duration // the high end
	leftAt timestamp
}

// rememberLeavers notes the players who were in the round before, and are missing now.
func (b *Balancer) rememberLeavers(missing []*playerState) {
	b.former = slices.DeleteFunc(b.former, func(f formerPlayer) bool { return b.now.since(f.leftAt) > returnWithin })
	for _, p := range missing {
		known := p.measuredWell() && !p.estimate.notApplied
		if p.lastSeen != b.previousRound || !known || p.exempt || p.lastPlayed == never {
			continue
		}
		addr := p.addr.Addr()
		b.former = slices.DeleteFunc(b.former, func(f formerPlayer) bool { return f.addr == addr })
		leaver := formerPlayer{addr: addr, team: p.playedFor, base: p.estimate.high, leftAt: b.now}
		b.former = append(lastOf(b.former, maxFormerPlayers-1), leaver)
	}
}

// guessBases gives a player who is not measured yet the base of one who has left from their address,
// or else their handshake's.
func (b *Balancer) guessBases(round Round, present []*playerState) {
	for index, p := range present {
		p.everMeasured = p.everMeasured || p.measured()
		if p.everMeasured {
			continue
		}
		i := slices.IndexFunc(b.former, func(f formerPlayer) bool { return f.addr == p.addr.Addr() })
		if i >= 0 {
			p.estimate = estimate{high: b.former[i].base, provisional: true}
			p.returning = true
		} else if handshake := round.Players[index].Handshake; handshake > 0 {
			p.estimate = estimate{high: handshake, provisional: true}
		}
	}
}

// reserveDelays returns the delays for the addresses that players have left from, and where nobody is now.
func (b *Balancer) reserveDelays(present []*playerState) []Reservation {
	if b.controls.Paused || b.settings.FromTraffic {
		return nil
	}
	var reserved []Reservation
	for _, f := range b.former {
		target, _ := b.targets.forTeam(f.team)
		delay := min(target-f.base, b.settings.MaxAdded)
		isHere := func(p *playerState) bool { return p.addr.Addr() == f.addr }
		if delay > pingNoise && !slices.ContainsFunc(present, isHere) {
			reserved = append(reserved, Reservation{Addr: f.addr, Added: delay})
		}
	}
	return reserved
}

// newcomersTarget is 0 where a newcomer's target is unknown. It is also the most that they can be given.
func (b *Balancer) newcomersTarget(round Round) time.Duration {
	if b.controls.Paused || round.Faulty || b.targets.teams != nil {
		return 0
	}
	return min(b.targets.match, b.settings.MaxAdded)
}
