package bpfmaps

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/cilium/ebpf"

	"evenping/bpf"
)

// Room is what the maps must have entries for. They are kept no
// larger than that, since each sweep visits every bucket of a map.
type Room struct {
	Ports   int
	Players int
	// Sampled says that the heads of some game's packets are copied.
	Sampled bool
}

// growing names the maps whose size depends on the Room.
var growing = []string{
	bpf.CMapGames, bpf.CMapDelays, bpf.CMapFlows, bpf.CMapFlowCounts, bpf.CMapMoves,
	bpf.CMapExchanges, bpf.CMapHeads,
}

func (r Room) entries(name string) uint32 {
	switch name {
	case bpf.CMapGames:
		return uint32(r.Ports)
	case bpf.CMapExchanges:
		return r.ifSampled(bpf.CLimitEXCHANGES)
	case bpf.CMapHeads:
		return r.ifSampled(bpf.CLimitHEADS_SIZE)
	}
	return uint32(bpf.CLimitSPARE_FLOWS) + uint32(max(0, r.Players))
}

func (r Room) ifSampled(entries bpf.CLimit) uint32 {
	if !r.Sampled {
		return 0
	}
	return uint32(entries)
}

// roundUp returns the next power of two. The kernel makes that many buckets in any case.
func roundUp(entries uint32) uint32 {
	return 1 << bits.Len32(max(entries, 1)-1)
}

// Has reports whether the maps are large enough.
func (s Set) Has(room Room) bool {
	for _, name := range growing {
		if s[name].MaxEntries() < room.entries(name) {
			return false
		}
	}
	return true
}

// Enlarge returns new maps for those that lack room, and leaves s as it is. They have the
// old ones' entries, except for the flows, which change with each packet: see MoveFlows.
func (s Set) Enlarge(room Room) (Set, error) {
	spec, err := bpf.NewSpec()
	if err != nil {
		return nil, err
	}
	larger := Set{}
	for _, name := range growing {
		if s[name].MaxEntries() >= room.entries(name) {
			continue
		}
		spec.Maps[name].MaxEntries = roundUp(room.entries(name))
		m, err := ebpf.NewMap(spec.Maps[name])
		if err == nil {
			larger[name] = m
			err = fill(name, m, s[name])
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("making a larger map %s: %w", name, err), larger.Close())
		}
	}
	return larger, nil
}

func fill(name string, to, from *ebpf.Map) error {
	switch name {
	case bpf.CMapGames:
		return copyEntries[bpf.CGameKey, bpf.CGame](to, from)
	case bpf.CMapDelays:
		return copyEntries[Key, bpf.CRule](to, from)
	case bpf.CMapFlowCounts:
		// A flow that is learned after this goes uncounted, which only allows its rule one more.
		return copyEntries[Key, uint64](to, from)
	case bpf.CMapMoves:
		return copyEntries[Key, bpf.CMove](to, from)
	}
	return nil
}

func copyEntries[K, V any](to, from *ebpf.Map) error {
	var putErr error
	readErr := Each(from, func(key K, value V) {
		if putErr == nil {
			putErr = to.Put(&key, &value)
		}
	})
	return errors.Join(readErr, putErr)
}

// MoveFlows empties a flows map that no program writes any more into its replacement.
// The programs have moved the flows that had a packet since, and theirs are the newer.
func MoveFlows(to, from *ebpf.Map) error {
	var moveErr error
	readErr := Each(from, func(key Key, flow bpf.CFlow) {
		err := to.Update(&key, &flow, ebpf.UpdateNoExist)
		if err == nil || errors.Is(err, ebpf.ErrKeyExist) {
			err = Delete(from, &key)
		}
		if err != nil {
			moveErr = err
		}
	})
	return errors.Join(readErr, moveErr)
}
