package rules

import (
	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

// A game gets room for so many from the start, so that the maps seldom grow while players join.
const usualPlayers = 32

// expectedPlayers is how many to keep room for in a game that has so many delays.
// A TCP game's flows come with its connections, before there is any delay for them.
func expectedPlayers(game bpfmaps.Source, delays int) int {
	if game.Protocol == bpf.CProtocolPROTOCOL_TCP {
		return MaxPlayers
	}
	return min(max(delays, usualPlayers), MaxPlayers)
}

// forgedFlows is how many flows anyone can have a game learn, by asking it for connections.
// Only a sampled game's first packet already counts as a game packet.
func (r *Rules) forgedFlows(game bpfmaps.Source, n Newcomers) int {
	format := r.ports[bpf.CGameKey{Port: uint32(game.Port), Protocol: game.Protocol}].game.Format
	if n.Target <= 0 || format != bpf.CFormatFORMAT_SAMPLED {
		return 0
	}
	return int(bpf.CLimitNEWCOMER_QUOTA)
}

func (r *Rules) countPlayers(games Games) int {
	players := 0
	for game := range games {
		delays := 0
		if set, ok := r.delays[game]; ok {
			delays = len(set.rules)
			players += r.forgedFlows(game, set.newcomers)
		}
		players += expectedPlayers(game, delays)
	}
	return players
}

// RoomForGames returns what SetGames will need, or why it will refuse the games.
func (r *Rules) RoomForGames(games Games) (bpfmaps.Room, error) {
	ports, err := games.ports()
	if err != nil {
		return bpfmaps.Room{}, err
	}
	// The ports of games that go stay for a while.
	room := bpfmaps.Room{Ports: len(r.ports), Players: r.countPlayers(games)}
	for key, game := range ports {
		room.Sampled = room.Sampled || game.Format == bpf.CFormatFORMAT_SAMPLED
		if _, ok := r.ports[key]; !ok {
			room.Ports++
		}
	}
	return room, nil
}

// RoomForDelays returns what SetDelays will need to give a game so many delays.
func (r *Rules) RoomForDelays(game bpfmaps.Source, delays int) bpfmaps.Room {
	set, ok := r.delays[game]
	if !ok || delays <= len(set.rules) {
		return bpfmaps.Room{}
	}
	more := expectedPlayers(game, delays) - expectedPlayers(game, len(set.rules))
	return bpfmaps.Room{Players: r.players + more}
}

// RoomForNewcomers returns what SetNewcomers will need.
func (r *Rules) RoomForNewcomers(game bpfmaps.Source, n Newcomers) bpfmaps.Room {
	set, ok := r.delays[game]
	if !ok || set.newcomers == n {
		return bpfmaps.Room{}
	}
	return bpfmaps.Room{Players: r.players + r.forgedFlows(game, n) - r.forgedFlows(game, set.newcomers)}
}
