package roster

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"evenping/loader"
)

// Traffic is the Source of a server that cannot be asked. Each client that it sends data to is a player.
type Traffic struct {
	// prefix starts each player's name.
	prefix string
	flows  Flows

	known map[netip.AddrPort]label
	// Slots are not reused, so that a new connection is not taken for an old one.
	lastSlot int
}

// label is the slot and the name that a client was given.
type label struct {
	slot int
	name string
}

// NewTraffic names its players "PREFIX-1", "PREFIX-2" and so on.
func NewTraffic(prefix string, flows Flows) *Traffic {
	return &Traffic{prefix: prefix, flows: flows}
}

// answered leaves out the flows of a UDP game whose client has acknowledged nothing.
// A server keeps sending to one who has asked to connect and never came.
func answered(flows Flows) Flows {
	return func() []loader.Flow {
		return slices.DeleteFunc(flows(), func(flow loader.Flow) bool { return !flow.Identified })
	}
}

// Run has nothing to do.
func (t *Traffic) Run(context.Context) {}

// Announce does nothing: there is no way to tell these players.
func (t *Traffic) Announce([]Delay) {}

// RefreshRoles does nothing: these players have none.
func (t *Traffic) RefreshRoles() {}

// Say does nothing either.
func (t *Traffic) Say(string) {}

// Roster makes a player of each flow.
func (t *Traffic) Roster() Roster {
	flows := t.flows()
	players := make([]Player, 0, len(flows))
	known := make(map[netip.AddrPort]label, len(flows))
	for i := range flows {
		flow := &flows[i]
		if flow.Client.Port() == 0 {
			continue // not one client, but all those past a rule's quota
		}
		if _, twice := known[flow.Client]; twice {
			// The same client port, to another of the host's addresses. It follows the first directly.
			if first := &players[len(players)-1]; !Active(first.Flow) {
				first.Flow = flow
			}
			continue
		}
		// Manual lags can teach the kernel more flows than a game may have.
		if len(players) == loader.MaxPlayers {
			break
		}
		l := t.labelOf(flow.Client)
		known[flow.Client] = l
		players = append(players, Player{Slot: l.slot, Name: l.name, Addr: flow.Client, Flow: flow, Sharing: 1})
	}
	t.known = known
	return Roster{Players: players, FromTraffic: true, Updated: time.Now()}
}

func (t *Traffic) labelOf(client netip.AddrPort) label {
	if l, ok := t.known[client]; ok {
		return l
	}
	t.lastSlot++
	return label{slot: t.lastSlot, name: fmt.Sprintf("%s-%d", t.prefix, t.lastSlot)}
}
