package loader

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"evenping/bpf"
	"evenping/loader/internal/rules"
)

// Format is what the program knows about a game's packets. With any but Opaque and Sampled
// it tells game packets from answers to queries, and times their round trips.
type Format uint32

const (
	// Opaque takes every packet for a game packet.
	Opaque = Format(bpf.CFormatFORMAT_OPAQUE)
	// Quake3 is also that of Enemy Territory.
	Quake3 = Format(bpf.CFormatFORMAT_QUAKE3)
	// Netchan starts with a sequence and an acknowledgement: Quake 2, QuakeWorld, GoldSrc and Source.
	Netchan = Format(bpf.CFormatFORMAT_NETCHAN)
	// CallOfDuty is that of its second and fourth part.
	CallOfDuty = Format(bpf.CFormatFORMAT_COD)
	// Stream is any game over TCP. Every connection on which the server sends data becomes a flow.
	Stream = Format(bpf.CFormatFORMAT_TCP)
	// Sampled is any game over UDP. The program times nothing, and copies the packets' heads for ReadHeads.
	Sampled = Format(bpf.CFormatFORMAT_SAMPLED)
)

// ParseFormat finds a format by its name, which is that of its file in bpf/formats. The empty name is Opaque.
func ParseFormat(name string) (Format, error) {
	if name == "" {
		return Opaque, nil
	}
	format, ok := bpf.Formats[name]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(bpf.Formats)), ", ")
		return Opaque, fmt.Errorf("there is no packet format %q; there are %s", name, known)
	}
	return Format(format), nil
}

// SetGames says whose packets the program looks at. The delays of a game that stays are kept, and
// those of one that goes ramp down. Games that share a port each need an address, and
// if no one format reads them all, they count as Opaque. The maps grow as needed, which disturbs no delay.
//
// It is all or nothing: after an error, the games and their delays are as they were.
func (d *Datapath) SetGames(games map[Source]Format) error {
	wanted := make(rules.Games, len(games))
	for source, format := range games {
		wanted[source.forMaps()] = bpf.CFormat(format)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}

	room, err := d.rules.RoomForGames(wanted)
	if err != nil {
		return err
	}
	if err := d.makeRoom(room); err != nil {
		return err
	}
	return d.rules.SetGames(wanted)
}
