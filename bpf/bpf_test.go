package bpf_test

import (
	"testing"

	"evenping/bpf"
)

func TestChangingASpecLeavesTheNextOneAlone(t *testing.T) {
	changed, err := bpf.NewSpec()
	if err != nil {
		t.Fatal(err)
	}
	entries := changed.Maps[bpf.CMapDelays].MaxEntries
	changed.Maps[bpf.CMapDelays].MaxEntries++
	delete(changed.Programs, bpf.CProgEvenpingEgress)
	if err := changed.Variables[bpf.CVarRelayIfindex].Set(uint32(7)); err != nil {
		t.Fatal(err)
	}

	next, err := bpf.NewSpec()
	if err != nil {
		t.Fatal(err)
	}
	if got := next.Maps[bpf.CMapDelays].MaxEntries; got != entries {
		t.Errorf("the map has %d entries, want %d", got, entries)
	}
	if next.Programs[bpf.CProgEvenpingEgress] == nil {
		t.Error("the egress program is gone")
	}
	var ifindex uint32
	if err := next.Variables[bpf.CVarRelayIfindex].Get(&ifindex); err != nil || ifindex != 0 {
		t.Errorf("the variable is %d (%v), want 0", ifindex, err)
	}
}
