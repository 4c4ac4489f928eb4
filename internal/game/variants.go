package game

import "time"

// pushedPing is what the manual asks of a plugin: a ping that averages over no more than 3 s.
var pushedPing = Ping{Samples: 3, History: 128, UsualGap: time.Second, Step: 2 * ms}

// WithRoster returns the game as it is on a server whose players come from elsewhere than usual.
// No rcon is used then, so nothing can check a format that is unconfirmed.
func (g Game) WithRoster(source RosterSource) Game {
	if source == g.Roster {
		return g
	}
	variant := Game{
		Name: g.Name, VariantOf: g.VariantOf,
		Protocol: g.Protocol, Port: g.Port, MaxPing: g.MaxPing, Packets: g.Packets, Roster: source,
	}
	if !g.Packets.Confirmed {
		variant.Packets = anyFormat
	}
	if source == FromPush {
		variant.Ping = pushedPing
	}
	return variant
}

// WithFormat returns the game with its packets read in user space, as a format of internal/measure/transport.
func (g Game) WithFormat(name string) Game {
	g.Packets = anyFormat
	g.Packets.Format = name
	return g
}

// LacksItsRcon reports whether this is a game with rcon, on a server that does not use it.
func (g Game) LacksItsRcon() bool {
	usual, _ := Lookup(g.Name)
	return usual.Roster == FromRcon && g.Roster != FromRcon
}
