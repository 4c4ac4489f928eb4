// Package filter attaches BPF programs to a network interface as tc filters.
package filter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"evenping/bpf"
	"evenping/loader/internal/netdev"
	"evenping/loader/internal/qdisc"
)

// Hook is the direction that a filter sees.
type Hook uint32

// The hooks of the clsact qdisc.
const (
	Egress  Hook = netlink.HANDLE_MIN_EGRESS
	Ingress Hook = netlink.HANDLE_MIN_INGRESS
)

const priority = 1

// IFBHandle is that of the filters that lead held packets to an ifb and back.
const IFBHandle = qdisc.Handle + 1

// IsForIFB reports whether a filter is one of those.
func IsForIFB(f netlink.Filter) bool { return f.Type() == "bpf" && f.Attrs().Handle == IFBHandle }

// ErrPriorityTaken means that a filter of another kind is where ours belongs.
var ErrPriorityTaken = errors.New(
	"another filter has priority 1: give it a later one, so that evenping sees packets first")

// ours has a fixed priority and handle, so that it is replaced and never added twice.
// It is a cls_bpf filter because tcx sends a stolen packet on.
func ours(ifindex int, hook Hook) *netlink.BpfFilter {
	return &netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{
			LinkIndex: ifindex,
			Parent:    uint32(hook),
			Priority:  priority,
			Handle:    qdisc.Handle,
			Protocol:  unix.ETH_P_ALL,
		},
		Fd:           -1,
		DirectAction: true,
	}
}

// Put attaches a program. If our filter is there it is replaced in one step, which drops nothing.
func Put(ifindex int, hook Hook, program *ebpf.Program, name string) error {
	filter := ours(ifindex, hook)
	filter.Fd = program.FD()
	filter.Name = name
	err := netlink.FilterReplace(filter)
	if errors.Is(err, unix.EINVAL) {
		return ErrPriorityTaken
	}
	if err != nil {
		return fmt.Errorf("attaching the filter (module cls_bpf): %w", err)
	}
	return nil
}

// List returns all filters, in the order in which they run.
func List(dev netlink.Link, hook Hook) ([]netlink.Filter, error) {
	filters, err := netdev.Dump(func() ([]netlink.Filter, error) { return netlink.FilterList(dev, uint32(hook)) })
	if err != nil {
		return nil, fmt.Errorf("listing the filters: %w", err)
	}
	return filters, nil
}

// Find returns our filter, or nil, and how many others run before it.
// The filter on the user-space hold's TAP device does not count: it goes with that device.
func Find(dev netlink.Link, hook Hook) (found *netlink.BpfFilter, earlier int, err error) {
	filters, err := List(dev, hook)
	if err != nil {
		return nil, 0, err
	}
	for i, filter := range slices.DeleteFunc(filters, IsForIFB) {
		f, ok := filter.(*netlink.BpfFilter)
		if ok && f.Handle == qdisc.Handle && f.Name != bpf.CProgEvenpingRelay {
			return f, i, nil
		}
	}
	return nil, 0, nil
}

// Remove detaches our filter, if it is there.
func Remove(dev netlink.Link, hook Hook) (found bool, err error) {
	filter, _, err := Find(dev, hook)
	if filter == nil {
		return false, err
	}
	if err := netlink.FilterDel(ours(dev.Attrs().Index, hook)); err != nil {
		return true, fmt.Errorf("removing the filter: %w", err)
	}
	return true, nil
}

// RemoveClsact removes the qdisc that carries filters, unless someone else's have come to use it.
func RemoveClsact(dev netlink.Link) error {
	for _, hook := range []Hook{Egress, Ingress} {
		filters, err := List(dev, hook)
		if err != nil {
			return err
		}
		if len(filters) > 0 {
			return nil
		}
	}
	return qdisc.RemoveClsact(dev.Attrs().Index)
}

// PriorityTaken reports whether Put would return ErrPriorityTaken. Filters of our own kind can share a priority.
func PriorityTaken(dev netlink.Link, hook Hook) bool {
	filters, _ := List(dev, hook) // without a list, nothing is known to be in the way
	return slices.ContainsFunc(filters, func(f netlink.Filter) bool {
		sameKind := f.Type() == "bpf" && f.Attrs().Protocol == unix.ETH_P_ALL
		return f.Attrs().Priority == priority && !sameKind
	})
}

// CountTCX counts the egress programs that run before every filter. Linux 6.1 has none.
func CountTCX(ifindex int) int {
	result, err := link.QueryPrograms(link.QueryOptions{Target: ifindex, Attach: ebpf.AttachTCXEgress})
	if err != nil {
		return 0
	}
	return len(result.Programs)
}
