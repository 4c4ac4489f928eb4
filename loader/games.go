package loader

import (
	"errors"
	"fmt"
	"net/netip"
	"time"
)

// Format is what the program knows about a game's packets. With any but Opaque it tells
// game packets from answers to queries, and times their round trips.
type Format uint32

const (
	// Opaque takes every packet for a game packet.
	Opaque Format = iota
	// Quake3 is also that of Enemy Territory.
	Quake3
	// Netchan starts with a sequence and an acknowledgement: Quake 2, QuakeWorld, GoldSrc and Source.
	Netchan
	// CallOfDuty is that of its second and fourth part.
	CallOfDuty
	// Stream is any game over TCP. Every connection on which the server sends data becomes a flow.
	Stream
)

// port mirrors an entry of the games map.
type port struct {
	gameValue
	retired time.Duration // when its last game went; 0 while it has one
}

// SetGames says whose packets the program looks at. The delays of a game that stays are kept, and
// those of one that goes ramp down. Games that share a port each need an address, and
// if their formats differ, all count as Opaque.
func (d *Datapath) SetGames(games map[Source]Format) error {
	ports, err := portsOf(games)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()

	for game, rules := range d.delays {
		if _, stays := games[game]; !stays {
			err = errors.Join(err, d.replace(rules, nil), deleteKey(d.maps[delaysMap], game.to(netip.AddrPort{})))
			delete(d.delays, game)
		}
	}
	for key, p := range d.ports {
		if _, stays := ports[key]; !stays && p.retired == 0 {
			p.retired = monotonic()
		}
	}
	for key, value := range ports {
		err = errors.Join(err, d.putPort(key, value))
	}
	for game, format := range games {
		if d.rulesOf(game); format == Stream {
			err = errors.Join(err, explainFull(d.maps[delaysMap].Put(game.to(netip.AddrPort{}), rule{})))
		}
	}
	d.generation.Add(1)
	return errors.Join(err, d.markPorts())
}

func portsOf(games map[Source]Format) (map[gameKey]gameValue, error) {
	ports := map[gameKey]gameValue{}
	for game, format := range games {
		if game.Port == 0 || game.Protocol == 0 || (game.Protocol == TCP) != (format == Stream) {
			return nil, errors.New("a game needs a port, and a protocol that fits its format")
		}
		key, value := gameKey{uint32(game.Port), game.Protocol}, gameValue{format, game.to(netip.AddrPort{}).shape()}
		other, shared := ports[key]
		if shared && other.Shape != value.Shape {
			return nil, fmt.Errorf("games that share port %d need an address each", game.Port)
		}
		if shared && other.Format != format {
			value.Format = Opaque
		}
		ports[key] = value
	}
	return ports, nil
}

func (d *Datapath) markPorts() error {
	var words [1 << 16 / 64]uint64
	for key := range d.ports {
		words[key.Port/64] |= 1 << (key.Port % 64)
	}
	if err := d.maps[gamePortsMap].Put(uint32(0), words[:]); err != nil {
		return fmt.Errorf("marking the games' ports: %w", err)
	}
	return nil
}

func (d *Datapath) putPort(key gameKey, value gameValue) error {
	if old := d.ports[key]; old == nil || old.gameValue != value {
		if err := d.maps[gamesMap].Put(key, value); err != nil {
			return fmt.Errorf("adding the game on port %d: %w", key.Port, explainFull(err))
		}
	}
	d.ports[key] = &port{gameValue: value}
	return nil
}

// dropUnusedPorts waits until their flows have slewed down, since the program then stops looking at them.
func (d *Datapath) dropUnusedPorts() error {
	now, before := monotonic(), len(d.ports)
	for key, p := range d.ports {
		if p.retired != 0 && now-p.retired > longestRamp {
			if err := deleteKey(d.maps[gamesMap], key); err != nil {
				return fmt.Errorf("removing the game on port %d: %w", key.Port, err)
			}
			delete(d.ports, key)
		}
	}
	if len(d.ports) == before {
		return nil
	}
	return d.markPorts()
}

// ParseFormat finds a format by its name. The empty name is Opaque.
func ParseFormat(name string) (Format, error) {
	format, known := map[string]Format{"": Opaque, "quake3": Quake3, "netchan": Netchan, "cod": CallOfDuty, "tcp": Stream}[name]
	if !known {
		return Opaque, fmt.Errorf("there is no packet format %q", name)
	}
	return format, nil
}
