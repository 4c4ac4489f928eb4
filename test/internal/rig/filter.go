package rig

import (
	"errors"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Verdict is what somebody else's egress program says to every packet.
type Verdict int32

// The verdicts, as tc numbers them.
const (
	Next   Verdict = -1
	Accept Verdict = 0
	Drop   Verdict = 2
)

// Program is somebody else's egress program.
type Program struct {
	t       T
	packets *ebpf.Map
}

// Packets counts those that it has seen.
func (p *Program) Packets() (count int) {
	p.t.Helper()
	var value uint64
	Must(p.t, p.packets.Lookup(uint32(0), &value))
	return int(value)
}

// AddFilter adds an egress filter to a device that has clsact.
func (h *Host) AddFilter(device string, priority uint16, verdict Verdict) *Program {
	h.t.Helper()
	return h.withProgram(device, verdict, func(index int, program *ebpf.Program) error {
		return netlink.FilterAdd(&netlink.BpfFilter{
			FilterAttrs: netlink.FilterAttrs{
				LinkIndex: index,
				Parent:    netlink.HANDLE_MIN_EGRESS,
				Priority:  priority,
				Protocol:  unix.ETH_P_ALL,
			},
			Fd:           program.FD(),
			Name:         "other",
			DirectAction: true,
		})
	})
}

// AddTCX adds an egress program with tcx, and reports whether the kernel has that.
func (h *Host) AddTCX(device string, verdict Verdict) (added *Program, supported bool) {
	h.t.Helper()
	added = h.withProgram(device, verdict, func(index int, program *ebpf.Program) error {
		l, err := link.AttachTCX(link.TCXOptions{Interface: index, Program: program, Attach: ebpf.AttachTCXEgress})
		if errors.Is(err, ebpf.ErrNotSupported) {
			return nil
		}
		supported = err == nil
		if supported {
			h.t.Cleanup(func() { l.Close() })
		}
		return err
	})
	return added, supported
}

func (h *Host) withProgram(device string, verdict Verdict, attach func(index int, program *ebpf.Program) error) *Program {
	h.t.Helper()
	packets, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 8, MaxEntries: 1})
	Must(h.t, err)
	h.t.Cleanup(func() { packets.Close() })
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: asm.Instructions{
		asm.LoadMapValue(asm.R1, packets.FD(), 0),
		asm.Mov.Imm(asm.R2, 1),
		asm.StoreXAdd(asm.R1, asm.R2, asm.DWord),
		asm.Mov.Imm(asm.R0, int32(verdict)),
		asm.Return(),
	}})
	Must(h.t, err)
	defer program.Close()
	h.Do(func() error {
		dev, err := netlink.LinkByName(device)
		if err != nil {
			return err
		}
		return attach(dev.Attrs().Index, program)
	})
	return &Program{t: h.t, packets: packets}
}
