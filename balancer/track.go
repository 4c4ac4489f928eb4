package balancer

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// A player who has left holds the target for this long, in case they are reconnecting.
	linger = 6 * time.Second
	// So does one who has turned spectator: a team game takes a reconnected player back as one.
	rejoin = 15 * time.Second
	// An estimate outlasts a map change, but not a player who has crashed.
	memory = 20 * time.Second
	// A player who was above MaxPing counts again when clearly below it, or after this long.
	probation = time.Minute
)

// Lists of up to so many players are made on the stack.
const usualCrowd = 64

// track is what is remembered of one player.
type track struct {
	// As the last Round that had the player gave them.
	slot              int
	addr              netip.AddrPort
	team              string
	exempt, spectator bool

	seen instant
	// When they were last measured and no spectator, and for which team.
	played instant
	side   string

	ping   pingFilter
	wire   wireFilter
	stream *streamFilter // nil unless it is a TCP connection
	idle   bool
	estimate
	doubted instant // since when the two sources have disagreed
	tooSlow instant // when last above MaxPing; zero once forgiven

	goal  time.Duration // where the ramp is heading
	added time.Duration // where it has got to
}

// follow returns the tracks of the round's players, in their order.
func (b *Balancer) follow(round Round) []*track {
	present := append(make([]*track, 0, usualCrowd), make([]*track, len(round.Players))...)
	rest := slices.DeleteFunc(b.tracks, func(t *track) bool { return b.now.since(t.seen) > linger })
	// A change of name or port keeps a track. So does coming back into another slot.
	claim := func(same func(*track, *Player) bool) {
		for i := range round.Players {
			if present[i] != nil {
				continue
			}
			p := &round.Players[i]
			if j := slices.IndexFunc(rest, func(t *track) bool { return t.addr.Addr() == p.Addr.Addr() && same(t, p) }); j >= 0 {
				// Players keep their order, so the next one is then found first.
				present[i], rest[j] = rest[j], rest[0]
				rest = rest[1:]
			}
		}
	}
	claim(func(t *track, p *Player) bool { return t.slot == p.Slot })
	claim(func(*track, *Player) bool { return !b.settings.FromTraffic })

	for i, p := range round.Players {
		if present[i] == nil {
			delay := min(max(p.Inherited, 0), b.settings.MaxAdded)
			if present[i] = (&track{goal: delay, added: delay}); delay > 0 {
				b.inherited = b.now
			}
		}
		t := present[i]
		t.slot, t.addr, t.team, t.exempt, t.spectator, t.seen = p.Slot, p.Addr, p.Team, p.Exempt, p.Spectator, b.now
	}
	// Those who are present go first, where the next round looks first.
	b.tracks = append(b.tracks[:0], append(present, rest...)...)
	clear(b.tracks[len(b.tracks):cap(b.tracks)])
	return b.tracks[:len(present)]
}

// appendContenders appends those who have a say in the target, lingering ones included.
func (b *Balancer) appendContenders(list []contender) []contender {
	for _, t := range b.tracks {
		if t.source != "" && !t.spectator && !t.idle {
			t.played, t.side = t.seen, t.team
		}
		if t.source == "" || t.exempt || t.idle || t.seen.since(t.played) > rejoin {
			continue
		}
		c := contender{team: t.side, low: t.low, high: t.high}
		if t.tainted {
			// Our own delay must never lift the target. If this player's line is
			// really slower, their delay goes first and they are measured anew.
			own, _ := b.targets.of(t.side)
			c.low = min(c.low, own)
		}
		switch most := b.settings.MaxPing; {
		case c.low > most:
			t.tooSlow = t.seen
		case c.low <= most-most/10 || t.seen.since(t.tooSlow) > probation:
			t.tooSlow = never
		}
		c.tooSlow = t.tooSlow != never
		list = append(list, c)
	}
	return list
}
