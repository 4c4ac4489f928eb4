package bpfmaps

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/cilium/ebpf"

	"evenping/internal/bpfobj"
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
	bpfobj.CMapGames, bpfobj.CMapDelays, bpfobj.CMapFlows, bpfobj.CMapFlowCounts, bpfobj.CMapMoves,
	bpfobj.CMapExchanges, bpfobj.CMapHeads,
}

func (r Room) entries(name string) uint32 {
	switch name {
	case bpfobj.CMapGames:
		return uint32(r.Ports)
	case bpfobj.CMapExchanges:
		return r.ifSampled(bpfobj.CLimitEXCHANGES)
	case bpfobj.CMapHeads:
		return r.ifSampled(bpfobj.CLimitHEADS_SIZE)
	}
	return uint32(bpfobj.CLimitSPARE_FLOWS) + uint32(max(0, r.Players))
}

func (r Room) ifSampled(entries bpfobj.CLimit) uint32 {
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
	spec, err := bpfobj.Spec()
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
	case bpfobj.CMapGames:
		return copyEntries[bpfobj.CGameKey, bpfobj.CGame](to, from)
	case bpfobj.CMapDelays:
		return copyEntries[Key, bpfobj.CRule](to, from)
	case bpfobj.CMapFlowCounts:
		// A flow that is learned after this goes uncounted, which only allows its rule one more.
		return copyEntries[Key, uint64](to, from)
	case bpfobj.CMapMoves:
		return copyEntries[Key, bpfobj.CMove](to, from)
	}
	return nil
}

func copyEntries[K, V any](to, from *ebpf.Map) error {
	var putErr error
	readErr := Each(from, func(key K, value *V) {
		if putErr == nil {
			putErr = to.Put(&key, value)
		}
	})
	return errors.Join(readErr, putErr)
}

// MoveFlows empties a flows map that no program writes any more into its replacement.
// The programs have moved the flows that had a packet since, and theirs are the newer.
func MoveFlows(to, from *ebpf.Map) error {
	var moveErr error
	readErr := Each(from, func(key Key, flow *bpfobj.CFlow) {
		err := to.Update(&key, flow, ebpf.UpdateNoExist)
		if err == nil || errors.Is(err, ebpf.ErrKeyExist) {
			err = Delete(from, &key)
		}
		if err != nil {
			moveErr = err
		}
	})
	return errors.Join(readErr, moveErr)
}
