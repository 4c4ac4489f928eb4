package events

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"evenping/api"
	"evenping/balancer"
)

// A target follows the slowest line, which is never quite steady. Smaller changes add up until they reach this.
const leastTargetChange api.Millis = 1

// snapshot has each server by its name.
type snapshot map[string]*serverState

type serverState struct {
	target  api.EventTargetState
	players []api.EventPlayer
}

// playerID survives a change of name or of port.
type playerID struct {
	slot int
	addr netip.Addr
}

func idOf(p api.EventPlayer) playerID { return playerID{p.Slot, p.Addr.Addr()} }

// update brings the snapshot up to date, and returns what has changed.
func (s snapshot) update(status api.Status) (events []api.Event) {
	removed := maps.Clone(s)
	for _, server := range status.Servers {
		delete(removed, server.Name)
		if s[server.Name] == nil {
			s[server.Name] = &serverState{}
		}
		// After a reload, a changed server has its players still, but has not listed them yet.
		if server.State != api.Starting {
			events = append(events, s[server.Name].updatePlayers(server)...)
			events = append(events, s[server.Name].updateTarget(server)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(removed)) {
		events = append(events, s[name].updatePlayers(api.Server{Name: name})...)
		delete(s, name)
	}
	return events
}

// updatePlayers returns the leaves before the joins, since a newcomer may have the slot of one who has left.
func (s *serverState) updatePlayers(server api.Server) []api.Event {
	before := s.players
	absent := make(map[playerID]bool, len(before))
	for _, p := range before {
		absent[idOf(p)] = true
	}

	var joins, leaves []api.Event
	s.players = make([]api.EventPlayer, 0, len(before))
	for _, p := range server.Players {
		player := api.EventPlayer{Slot: p.Slot, Name: p.Name, Addr: p.Addr}
		switch {
		case absent[idOf(player)]:
			delete(absent, idOf(player))
		case balancer.Reason(p.Reason) == balancer.Idle:
			continue // anyone can open a TCP connection; it joins once it plays
		default:
			joins = append(joins, playerEvent(api.EventJoin, server.Name, player, "joined"))
		}
		s.players = append(s.players, player)
	}
	for _, p := range before {
		if absent[idOf(p)] {
			leaves = append(leaves, playerEvent(api.EventLeave, server.Name, p, "left"))
		}
	}
	return append(leaves, joins...)
}

func playerEvent(kind api.EventKind, server string, player api.EventPlayer, verb string) api.Event {
	return api.Event{Kind: kind, Server: server, Player: &player, Text: player.Name + " " + verb}
}

func (s *serverState) updateTarget(server api.Server) []api.Event {
	now := api.EventTargetState{Target: server.Target, Locked: server.Locked, Paused: server.Paused}
	moved := max(now.Target-s.target.Target, s.target.Target-now.Target) >= leastTargetChange
	if !moved && now.Locked == s.target.Locked && now.Paused == s.target.Paused {
		return nil
	}
	s.target = now
	return []api.Event{{Kind: api.EventTarget, Server: server.Name, Target: &now, Text: describeTarget(now)}}
}

func describeTarget(t api.EventTargetState) string {
	switch {
	case t.Paused:
		return "the delays are off"
	case t.Locked:
		return fmt.Sprintf("the target is locked at %.1f ms", t.Target)
	case t.Target == 0:
		return "there is no target"
	}
	return fmt.Sprintf("the target is %.1f ms", t.Target)
}
