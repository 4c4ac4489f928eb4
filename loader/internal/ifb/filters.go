package ifb

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/loader/internal/filter"
)

// Mark is what the egress program writes into cb[0] of a packet that is to go to the ifb.
const Mark uint32 = 0x65704966

const (
	firstPriority = 1
	lastPriority  = 0xffff

	// What a classifier returns.
	noMatch = 0
	match   = -1

	cbOffset = 48 // in struct __sk_buff
)

// matchMarked is `return skb->cb[0] == Mark ? match : noMatch`.
var matchMarked = asm.Instructions{
	asm.LoadMem(asm.R2, asm.R1, cbOffset, asm.Word),
	asm.Mov.Imm(asm.R0, noMatch),
	asm.JNE.Imm(asm.R2, int32(Mark), "done"),
	asm.Mov.Imm(asm.R0, match),
	asm.Return().WithSymbol("done"),
}

var matchAll = asm.Instructions{
	asm.Mov.Imm(asm.R0, match),
	asm.Return(),
}

func putFilters(ifindex, ifbIndex int) error {
	// An ifb flags each packet to skip the next tc action. Beyond a veth, it would skip the peer's whole ingress
	// hook. Any match clears the flag, and at the very end a match without actions changes nothing else.
	if err := putFilter(ifindex, lastPriority, "evenping_from_ifb", matchAll); err != nil {
		return fmt.Errorf("attaching the last filter: %w", err)
	}
	// A BPF program's own redirect would not tell the ifb where to hand the packet back.
	redirect := netlink.NewMirredAction(ifbIndex)
	if err := putFilter(ifindex, firstPriority, "evenping_to_ifb", matchMarked, redirect); err != nil {
		return fmt.Errorf("attaching the filter that redirects (module act_mirred): %w", err)
	}
	return nil
}

// putFilter speaks raw netlink, since the library cannot give a BPF filter an action.
func putFilter(ifindex int, priority uint16, name string, code asm.Instructions, actions ...netlink.Action) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: code, License: "Dual MIT/GPL"})
	if err != nil {
		return err
	}
	defer program.Close()

	options := nl.NewRtAttr(nl.TCA_OPTIONS, nil)
	options.AddRtAttr(nl.TCA_BPF_FD, nl.Uint32Attr(uint32(program.FD())))
	options.AddRtAttr(nl.TCA_BPF_NAME, nl.ZeroTerminated(name))
	if len(actions) > 0 {
		if err := netlink.EncodeActions(options.AddRtAttr(nl.TCA_BPF_ACT, nil), actions); err != nil {
			return err
		}
	}
	request := nl.NewNetlinkRequest(unix.RTM_NEWTFILTER, unix.NLM_F_CREATE|unix.NLM_F_REPLACE|unix.NLM_F_ACK)
	request.AddData(&nl.TcMsg{
		Ifindex: int32(ifindex),
		Handle:  filter.IFBHandle,
		Parent:  uint32(filter.Egress),
		Info:    netlink.MakeHandle(priority, nl.Swap16(unix.ETH_P_ALL)),
	})
	request.AddData(nl.NewRtAttr(nl.TCA_KIND, nl.ZeroTerminated("bpf")))
	request.AddData(options)
	_, err = request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}

func findFilters(owner netlink.Link) ([]netlink.FilterAttrs, error) {
	all, err := filter.List(owner, filter.Egress)
	if err != nil {
		return nil, err
	}
	var ours []netlink.FilterAttrs
	for _, f := range all {
		if filter.IsForIFB(f) {
			ours = append(ours, *f.Attrs())
		}
	}
	return ours, nil
}

func removeFilter(attrs netlink.FilterAttrs) error {
	if err := netlink.FilterDel(&netlink.BpfFilter{FilterAttrs: attrs, Fd: -1}); err != nil {
		return fmt.Errorf("removing a filter: %w", err)
	}
	return nil
}
