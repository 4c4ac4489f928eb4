package bench

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"evenping/test/internal/rig"
)

const flowKeySize = 40

// bareLookUp times the least that a program with state for each player can do: count
// the packet in a hash map. What that loses to a crowd is the machine's doing.
func bareLookUp(t rig.T, players int) (nanoseconds float64) {
	counts := newMap(t, ebpf.MapSpec{
		Type:       ebpf.Hash,
		Flags:      unix.BPF_F_NO_PREALLOC,
		KeySize:    flowKeySize,
		ValueSize:  8,
		MaxEntries: uint32(8000 + players),
	})
	keyOf := func(p player) (key [flowKeySize]byte) {
		copy(key[:], p.addr().Addr().AsSlice())
		return key
	}
	for p := range player(players) {
		rig.Must(t, counts.Put(keyOf(p), uint64(0)))
	}

	counter := newDriver(t, newProgram(t, countByDestination(counts)...))
	empty := newDriver(t, emptyProgram(t))
	down := newTraffic(players)
	costs := make([]float64, 1_000_000/batchSize)
	for i := range costs {
		down.toPlayers(batchSize, counter, empty)
		costs[i] = float64(counter.run() - empty.run())
	}

	var counted uint64
	rig.Must(t, counts.Lookup(keyOf(0), &counted))
	if counted == 0 {
		t.Fatal("the look-up finds nobody")
	}
	return median(costs)
}

func countByDestination(counts *ebpf.Map) asm.Instructions {
	const destination = ethernetLen + 16

	// Clear a key on the stack.
	program := asm.Instructions{asm.Mov.Imm(asm.R2, 0)}
	for at := int16(-flowKeySize); at < 0; at += 8 {
		program = append(program, asm.StoreMem(asm.RFP, at, asm.R2, asm.DWord))
	}
	return append(program,
		// Copy the destination address into it.
		asm.Mov.Imm(asm.R2, destination),
		asm.Mov.Reg(asm.R3, asm.RFP),
		asm.Add.Imm(asm.R3, -flowKeySize),
		asm.Mov.Imm(asm.R4, 4),
		asm.FnSkbLoadBytes.Call(),

		// Look it up, and count the packet.
		asm.LoadMapPtr(asm.R1, counts.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, -flowKeySize),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "end"),
		asm.Mov.Imm(asm.R1, 1),
		asm.StoreXAdd(asm.R0, asm.R1, asm.DWord),

		asm.Mov.Imm(asm.R0, -1).WithSymbol("end"),
		asm.Return(),
	)
}
