package bpfobj_test

import (
	"testing"

	"evenping/internal/bpfobj"
)

func TestChangingASpecLeavesTheNextOneAlone(t *testing.T) {
	changed, err := bpfobj.Spec()
	if err != nil {
		t.Fatal(err)
	}
	entries := changed.Maps[bpfobj.CMapDelays].MaxEntries
	changed.Maps[bpfobj.CMapDelays].MaxEntries++
	delete(changed.Programs, bpfobj.CProgEvenpingEgress)
	if err := changed.Variables[bpfobj.CVarRelayIfindex].Set(uint32(7)); err != nil {
		t.Fatal(err)
	}

	next, err := bpfobj.Spec()
	if err != nil {
		t.Fatal(err)
	}
	if got := next.Maps[bpfobj.CMapDelays].MaxEntries; got != entries {
		t.Errorf("the map has %d entries, want %d", got, entries)
	}
	if next.Programs[bpfobj.CProgEvenpingEgress] == nil {
		t.Error("the egress program is gone")
	}
	var ifindex uint32
	if err := next.Variables[bpfobj.CVarRelayIfindex].Get(&ifindex); err != nil || ifindex != 0 {
		t.Errorf("the variable is %d (%v), want 0", ifindex, err)
	}
}
