package bpf_test

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"evenping/bpf"
	"evenping/bpf/bpftest"
)

// Between the swap of the programs and the loader's moving of the flows, only the program can keep their state.
func TestAFlowsNextPacketBringsItsStateFromThePreviousMap(t *testing.T) {
	g := newGame(t, bpf.CFormatFORMAT_NETCHAN, false)
	var now unix.Timespec
	bpftest.Must(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	old := bpf.CFlow{
		LearnedBy:   uint32(bpf.CShapeSHAPE_GAME_PORT),
		Packets:     41,
		SeenNs:      uint64(now.Nano()),
		StampedNs:   uint64(time.Second),
		DepartureNs: uint64(now.Nano()) + uint64(time.Hour),
	}
	old.Timing.Count = 7
	old.Timing.Sent[len(old.Timing.Sent)-1] = 99
	bpftest.Must(t, g.objects.Maps[bpf.CMapPreviousFlows].Put(g.flowKey(), &old))

	g.send(g.toClient(datagram(1)))
	// A change of the rules must not bring the old state back.
	bpftest.Must(t, g.objects.Maps[bpf.CMapGeneration].Put(uint32(0), uint64(1)))
	g.send(g.toClient(datagram(2)))

	var moved bpf.CFlow
	bpftest.Must(t, g.objects.Maps[bpf.CMapFlows].Lookup(g.flowKey(), &moved))
	if moved.Packets != old.Packets+2 || moved.LearnedBy != old.LearnedBy {
		t.Errorf("it has %d packets, and was learned by shape %d", moved.Packets, moved.LearnedBy)
	}
	if moved.StampedNs == 0 || moved.DepartureNs < old.DepartureNs {
		t.Errorf("a packet with a delay of %d ns leaves before those that are held", moved.StampedNs)
	}
	if moved.Timing.Count != 7 || moved.Timing.Sent[len(old.Timing.Sent)-1] != 99 {
		t.Errorf("its timing is %+v", moved.Timing)
	}
}
