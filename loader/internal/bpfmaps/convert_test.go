package bpfmaps

import (
	"net/netip"
	"testing"

	"github.com/cilium/ebpf"

	"evenping/bpf"
	"evenping/bpf/bpftest"
)

func TestTheMapsOfVersion1AreTakenOverAndLeftAsTheyAre(t *testing.T) {
	bpftest.NeedRoot(t)
	const (
		seed = 77
		room = 1 << 15
	)
	old, err := New(Room{})
	bpftest.Must(t, err)
	defer old.Close()
	bpftest.Must(t, old[bpf.CMapLayout].Put(OnlyKey, bpf.CLayout{Version: 1, HashSeed: seed}))
	key := Source{Port: 27960}.To(netip.MustParseAddrPort("192.0.2.1:5000"))
	delays := map[string]uint64{bpf.CMapDelays: 60e6, bpf.CMapLags: 25e6}
	for name, delay := range delays {
		bpftest.Must(t, old[name].Close())
		old[name], err = ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 40, ValueSize: 24, MaxEntries: room})
		bpftest.Must(t, err)
		bpftest.Must(t, old[name].Put(key, [3]uint64{0, delay, 1234}))
	}
	bpftest.Must(t, old[bpf.CMapFlows].Put(key, &bpf.CFlow{Packets: 41}))
	bpftest.Must(t, old[bpf.CMapGeneration].Put(OnlyKey, uint64(7)))

	set, err := Open(func(name string) (*ebpf.Map, error) { return old[name].Clone() })
	bpftest.Must(t, err)
	defer set.Close()

	for name, delay := range delays {
		var rule bpf.CRule
		bpftest.Must(t, set[name].Lookup(key, &rule))
		if rule != (bpf.CRule{DelayNs: delay, CreatedNs: 1234}) || set[name].MaxEntries() != room {
			t.Errorf("%s has %+v, and room for %d", name, rule, set[name].MaxEntries())
		}
	}
	var flow bpf.CFlow
	bpftest.Must(t, set[bpf.CMapFlows].Lookup(key, &flow))
	if flow.Packets != 41 {
		t.Errorf("the flow has %d packets", flow.Packets)
	}
	var oldGeneration, generation uint64
	bpftest.Must(t, old[bpf.CMapGeneration].Lookup(OnlyKey, &oldGeneration))
	bpftest.Must(t, set[bpf.CMapGeneration].Lookup(OnlyKey, &generation))
	if oldGeneration != 7 || generation != 8 {
		t.Errorf("the old programs are in generation %d, and the new ones in %d", oldGeneration, generation)
	}
	for version, maps := range map[uint64]Set{1: old, LayoutVersion: set} {
		layout, err := maps.Layout()
		bpftest.Must(t, err)
		if layout != (bpf.CLayout{Version: version, HashSeed: seed}) {
			t.Errorf("the maps of version %d have the layout %+v", version, layout)
		}
	}
}
