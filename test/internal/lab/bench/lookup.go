package bench

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"evenping/test/internal/rig"
)

// bareLookUp times the least that a program with state for each player can do: count
// the packet in a hash map. What that loses to a crowd is the machine's doing.
func bareLookUp(t rig.T, players int) (nanoseconds float64) {
	const flowKeySize, destination = 40, ethernetLen + 16
	counts := newMap(t, ebpf.MapSpec{
		Type: ebpf.Hash, Flags: unix.BPF_F_NO_PREALLOC, KeySize: flowKeySize, ValueSize: 8, MaxEntries: uint32(8000 + players),
	})
	keyOf := func(p player) (key [flowKeySize]byte) {
		copy(key[:], p.addr().Addr().AsSlice())
		return key
	}
	for p := range player(players) {
		rig.Must(t, counts.Put(keyOf(p), uint64(0)))
	}

	program := asm.Instructions{asm.Mov.Imm(asm.R2, 0)}
	for at := int16(-flowKeySize); at < 0; at += 8 {
		program = append(program, asm.StoreMem(asm.RFP, at, asm.R2, asm.DWord))
	}
	counter := newDriver(t, newProgram(t, append(program,
		asm.Mov.Imm(asm.R2, destination), asm.Mov.Reg(asm.R3, asm.RFP), asm.Add.Imm(asm.R3, -flowKeySize),
		asm.Mov.Imm(asm.R4, 4), asm.FnSkbLoadBytes.Call(),
		asm.LoadMapPtr(asm.R1, counts.FD()), asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, -flowKeySize),
		asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, "end"),
		asm.Mov.Imm(asm.R1, 1), asm.StoreXAdd(asm.R0, asm.R1, asm.DWord),
		asm.Mov.Imm(asm.R0, -1).WithSymbol("end"), asm.Return(),
	)...))

	empty, down, costs := newDriver(t, emptyProgram(t)), newTraffic(players), make([]float64, 1_000_000/batchSize)
	for i := range costs {
		down.toPlayers(batchSize, counter, empty)
		costs[i] = float64(counter.run() - empty.run())
	}
	var counted uint64
	if rig.Must(t, counts.Lookup(keyOf(0), &counted)); counted == 0 {
		t.Fatal("the look-up finds nobody")
	}
	return median(costs)
}
