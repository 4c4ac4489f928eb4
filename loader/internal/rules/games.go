package rules

import (
	"errors"
	"fmt"
	"time"

	"evenping/internal/bpfobj"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/clock"
)

// Games has each game's packet format.
type Games map[bpfmaps.Source]bpfobj.CFormat

// port is our copy of an entry of the games map.
type port struct {
	game        bpfobj.CGame
	unusedSince time.Duration // 0 while a game has the port
}

// SetGames says whose packets the programs look at.
func (r *Rules) SetGames(games Games) error {
	ports, err := games.ports()
	if err != nil {
		return err
	}
	delays := r.maps[bpfobj.CMapDelays]
	for game, set := range r.delays {
		if _, ok := games[game]; !ok {
			err = errors.Join(err, r.replace(set, nil), bpfmaps.Delete(delays, game.ToAnyClient()))
			delete(r.delays, game)
		}
	}
	for key, p := range r.ports {
		if _, ok := ports[key]; !ok && p.unusedSince == 0 {
			r.ports[key] = port{game: p.game, unusedSince: clock.Now()}
		}
	}
	for key, game := range ports {
		err = errors.Join(err, r.putPort(key, game))
	}
	for game, format := range games {
		r.delaysOf(game)
		if format == bpfobj.CFormatFORMAT_TCP {
			err = errors.Join(err, explainFull(delays.Put(game.ToAnyClient(), bpfobj.CRule{})))
		}
	}
	r.players = r.countPlayers(games)
	r.generation.Add(1)
	return errors.Join(err, r.writePortBitmap(r.ports))
}

// ports returns the entries of the games map, or why the games do not go together.
func (games Games) ports() (map[bpfobj.CGameKey]bpfobj.CGame, error) {
	ports := map[bpfobj.CGameKey]bpfobj.CGame{}
	for source, format := range games {
		isTCP := source.Protocol == bpfobj.CProtocolPROTOCOL_TCP
		if source.Port == 0 || source.Protocol == 0 || isTCP != (format == bpfobj.CFormatFORMAT_TCP) {
			return nil, errors.New("a game needs a port, and a protocol that fits its format")
		}
		key := bpfobj.CGameKey{Port: uint32(source.Port), Protocol: source.Protocol}
		game := bpfobj.CGame{Format: format, Shape: uint32(source.ToAnyClient().Shape())}
		other, shared := ports[key]
		if shared && other.Shape != game.Shape {
			return nil, fmt.Errorf("games that share port %d need an address each", source.Port)
		}
		if shared && other.Format != format {
			game.Format = bpfobj.CFormatFORMAT_OPAQUE
		}
		ports[key] = game
	}
	return ports, nil
}

func (r *Rules) putPort(key bpfobj.CGameKey, game bpfobj.CGame) error {
	if old, ok := r.ports[key]; !ok || old.game != game {
		if err := r.maps[bpfobj.CMapGames].Put(key, game); err != nil {
			return fmt.Errorf("adding the game on port %d: %w", key.Port, explainFull(err))
		}
	}
	r.ports[key] = port{game: game}
	return nil
}

func (r *Rules) writePortBitmap(ports map[bpfobj.CGameKey]port) error {
	var bitmap bpfobj.CPorts
	for key := range ports {
		bitmap.Words[key.Port/64] |= 1 << (key.Port % 64)
	}
	if err := r.maps[bpfobj.CMapGamePorts].Put(bpfmaps.OnlyKey, &bitmap); err != nil {
		return fmt.Errorf("marking the games' ports: %w", err)
	}
	return nil
}

// prunePorts waits until a removed game's flows have ramped down, since the program then stops looking at them.
func (r *Rules) prunePorts() error {
	now := clock.Now()
	pruned := false
	for key, p := range r.ports {
		if p.unusedSince == 0 || now-p.unusedSince <= bpfmaps.LongestRamp {
			continue
		}
		if err := bpfmaps.Delete(r.maps[bpfobj.CMapGames], key); err != nil {
			return fmt.Errorf("removing the game on port %d: %w", key.Port, err)
		}
		delete(r.ports, key)
		pruned = true
	}
	if !pruned {
		return nil
	}
	return r.writePortBitmap(r.ports)
}
