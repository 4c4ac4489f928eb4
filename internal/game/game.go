// Package game describes each game that evenping knows, in one Game each.
// Nothing outside this package asks which game a server runs: it asks for one of these facts.
//
// A packet format and an rcon dialect are given by their names.
package game

import (
	"cmp"
	"time"

	"evenping/rcon"
)

// Game is all that differs from one game to the next.
type Game struct {
	// Name is unique. Aliases are other names that an admin may type.
	Name    string
	Aliases []string
	// VariantOf names the game whose [game.NAME] table and name in status this one shares, or is empty.
	VariantOf string
	// Engines says what servers this is for, in the manual.
	Engines string
	// Programs are the servers that `evenping init` looks for. The first that fits counts.
	Programs []Program

	// Protocol is UDP unless the descriptor says otherwise.
	Protocol Protocol
	// Port is the default one, or 0 if the admin must give it.
	Port uint16
	// MaxPing is the default of max_ping: the highest round trip at which the game still plays well.
	// It is 150 ms unless the descriptor says otherwise.
	MaxPing time.Duration

	Packets Packets
	// Roster is left out of a descriptor. It is FromRcon for a game with Rcon, and FromTraffic for the others.
	Roster RosterSource
	// Rcon is zero for a game that has none.
	Rcon rcon.Engine
	// Ping is zero for a game that reports none.
	Ping Ping

	// Warnings are hazards of polling this game that the agent cannot check. Each says what to do.
	Warnings []string
}

// Family is the game's name in status, and that of its [game.NAME] table.
func (g Game) Family() string { return cmp.Or(g.VariantOf, g.Name) }

// RconPort is the default port of the game's rcon.
func (g Game) RconPort() uint16 { return cmp.Or(g.Rcon.Port, g.Port) }

// RconProtocol is what carries the requests of the game's rcon.
func (g Game) RconProtocol() Protocol {
	if g.Rcon.OverTCP() {
		return TCP
	}
	return UDP
}

// Protocol is what carries a game's packets.
type Protocol string

// The protocols.
const (
	UDP Protocol = "udp"
	TCP Protocol = "tcp"
)

// Packets says how round trips can be timed on the wire.
type Packets struct {
	// Format names a file in bpf/formats. It is empty if the packets cannot be timed.
	Format string
	// Sampled says that they are read in user space, and that Format is one of internal/measure/transport instead.
	Sampled bool
	// Confirmed says that the format has matched real traffic. Otherwise it has to prove itself
	// on each server, and the game's ping is used until then.
	Confirmed bool
	// LateAcks says that a client may hold an acknowledgement back for a long time, as TCP does.
	LateAcks bool
	// SequenceHasGaps says that some of a client's numbered packets are not sent or not read, so that a gap is no loss.
	SequenceHasGaps bool
}

// RosterSource is where the list of a server's players comes from.
type RosterSource string

const (
	// FromRcon polls the server's status.
	FromRcon RosterSource = "rcon"
	// FromTraffic takes each client that keeps exchanging packets with the server for a player.
	FromTraffic RosterSource = "traffic"
	// FromPush is told by a plugin or a bot. It is no game's default.
	FromPush RosterSource = "push"
)

// DefaultInterval is the time between polls unless the admin sets it.
const DefaultInterval = 2 * time.Second
