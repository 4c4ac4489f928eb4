package bench

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	bpflink "github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"evenping/loader"
	"evenping/test/internal/lab"
	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

const updateRounds = 9

var updatesJob = lab.NewJob("bench-updates", func(t rig.T, players int) []figure {
	var theirs float64
	isolated(t, func(t rig.T) { theirs = updateNetem(t, players) })
	ours, calls, idleCalls := updateEvenping(t, players)
	of := subject{evenping, players}
	return []figure{
		subject{netem, players}.figure("changing every delay", theirs, "ms"),
		of.figure("changing every delay", ours, "ms"),
		of.figure("speed, against netem", theirs/ours, "times").atLeast(20),
		of.figure("bpf() for changed delays", float64(calls), "calls"),
		of.figure("bpf() for unchanged delays", float64(idleCalls), "calls").atMost(0),
	}
})

func measureUpdates(ctx context.Context, plan Plan, _ io.Writer) (figures []figure, err error) {
	err = updatesJob.Run(ctx, vm.Guest{KernelDir: plan.KernelDir}, []int{1000}, func(_ int, rows []figure) error {
		figures = rows
		return nil
	})
	return labelled("guest", figures), err
}

func raisedBy(step int) func(player) time.Duration {
	return func(p player) time.Duration { return p.delay() + time.Duration(step)*time.Millisecond }
}

// updateNetem leaves out the time that tc takes to start.
func updateNetem(t rig.T, players int) (milliseconds float64) {
	box, _ := newBox(t)
	tcBatch(t, box, netemTree(players))
	var times []float64
	for round := range updateRounds {
		var changes strings.Builder
		for p := range player(players) {
			fmt.Fprintln(&changes, "qdisc change", p.leaf(raisedBy(round+1)(p)))
		}
		awaitQuiet(t)
		times = append(times, (tcBatch(t, box, changes.String())-tcBatch(t, box, "")).Seconds()*1000)
	}
	return median(times)
}

func updateEvenping(t rig.T, players int) (milliseconds float64, calls, idleCalls uint64) {
	box, _ := newBox(t)
	enter(t, box)
	table := tableOf(players, player.delay)
	path := attach(t, box, loader.FQ, table)
	var times []float64
	for round := range updateRounds {
		changed := tableOf(players, raisedBy(round+1))
		runtime.GC()
		awaitQuiet(t)
		start := now()
		changed.write(t, path)
		times = append(times, (now()-start).Seconds()*1000)
	}
	write := func() { table.write(t, path) }
	calls = bpfCalls(t, write)
	idleCalls = bpfCalls(t, write) // the same delays again
	return median(times), calls, idleCalls
}

// bpfCalls counts them on the whole guest, while f runs.
func bpfCalls(t rig.T, f func()) uint64 {
	count, memory := sharedArray(t, 8, 1)
	instructions := asm.Instructions{
		// The tracepoint's second argument is the system call's number.
		asm.LoadMem(asm.R1, asm.R1, 8, asm.DWord),
		asm.JNE.Imm(asm.R1, unix.SYS_BPF, "end"),

		asm.LoadMapValue(asm.R1, count.FD(), 0),
		asm.Mov.Imm(asm.R2, 1),
		asm.StoreXAdd(asm.R1, asm.R2, asm.DWord),

		asm.Mov.Imm(asm.R0, 0).WithSymbol("end"),
		asm.Return(),
	}
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type:         ebpf.RawTracepoint,
		License:      "Dual MIT/GPL",
		Instructions: instructions,
	})
	rig.Must(t, err)
	defer program.Close()
	hook, err := bpflink.AttachRawTracepoint(bpflink.RawTracepointOptions{Name: "sys_enter", Program: program})
	rig.Must(t, err)
	defer hook.Close()
	clear(memory)
	f()
	return binary.NativeEndian.Uint64(memory)
}
