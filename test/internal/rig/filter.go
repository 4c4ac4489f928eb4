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

// AddFilter adds an egress filter to a device that has clsact.
func (h *Host) AddFilter(device string, priority uint16, verdict Verdict) {
	h.t.Helper()
	h.withProgram(device, verdict, func(index int, program *ebpf.Program) error {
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
func (h *Host) AddTCX(device string, verdict Verdict) (supported bool) {
	h.t.Helper()
	h.withProgram(device, verdict, func(index int, program *ebpf.Program) error {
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
	return supported
}

func (h *Host) withProgram(device string, verdict Verdict, attach func(index int, program *ebpf.Program) error) {
	h.t.Helper()
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.SchedCLS, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, int32(verdict)), asm.Return()},
	})
	Must(h.t, err)
	defer program.Close()
	h.Do(func() error {
		dev, err := netlink.LinkByName(device)
		if err != nil {
			return err
		}
		return attach(dev.Attrs().Index, program)
	})
}
