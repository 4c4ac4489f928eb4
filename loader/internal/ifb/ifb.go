// Package ifb puts fq on a device of its own, so that a network interface can keep its qdiscs.
//
// A filter redirects held packets to that device, an ifb. When fq releases one, the ifb hands
// it back to the interface, where it passes the filters and qdiscs like any other packet.
package ifb

import (
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/loader/internal/qdisc"
)

// nameFormat takes the interface's index, which a rename does not change.
const nameFormat = "evenping-%x"

// maxQueues spreads the work over several cores.
const maxQueues = 8

// Find returns the ifb of an interface, or nil if it has none.
func Find(ifindex int) (netlink.Link, error) {
	name := fmt.Sprintf(nameFormat, ifindex)
	if len(name) >= unix.IFNAMSIZ {
		return nil, nil // no device can have such a name
	}
	link, err := netlink.LinkByName(name)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("looking for %s: %w", name, err)
	}
	if link.Type() != "ifb" {
		return nil, nil
	}
	return link, nil
}

// Owner returns the index of the interface that a link is the ifb of.
func Owner(link netlink.Link) (ifindex int, ok bool) {
	name := link.Attrs().Name
	_, err := fmt.Sscanf(name, nameFormat, &ifindex)
	return ifindex, err == nil && link.Type() == "ifb" && name == fmt.Sprintf(nameFormat, ifindex)
}

// Install gives an interface, which must have a clsact, its ifb with fq, and returns the ifb.
// What is already there is changed in place, which drops nothing.
func Install(owner netlink.Link) (netlink.Link, error) {
	link, err := Find(owner.Attrs().Index)
	if link == nil && err == nil {
		link, err = create(owner)
	}
	if err != nil {
		return nil, err
	}
	tree, err := qdisc.Read(link.Attrs().Index)
	if err != nil {
		return nil, err
	}
	if err := qdisc.InstallFQ(link, tree); err != nil {
		return nil, err
	}
	if err := netlink.LinkSetUp(link); err != nil {
		return nil, fmt.Errorf("starting %s: %w", link.Attrs().Name, err)
	}
	return link, putFilters(owner.Attrs().Index, link.Attrs().Index)
}

func create(owner netlink.Link) (netlink.Link, error) {
	link := &netlink.Ifb{LinkAttrs: netlink.NewLinkAttrs()}
	link.Name = fmt.Sprintf(nameFormat, owner.Attrs().Index)
	link.NumTxQueues = min(owner.Attrs().NumTxQueues, maxQueues)
	if err := netlink.LinkAdd(link); err != nil {
		return nil, fmt.Errorf("adding the device %s (module ifb): %w", link.Name, err)
	}
	_ = netlink.LinkSetIP6AddrGenMode(link, nl.IN6_ADDR_GEN_MODE_NONE) // fails where IPv6 is off
	return link, nil
}

// Check returns what keeps an interface's held packets from its ifb, or nil.
func Check(owner netlink.Link) error {
	link, err := Find(owner.Attrs().Index)
	if err != nil {
		return err
	}
	if link == nil || link.Attrs().Flags&net.FlagUp == 0 {
		return fmt.Errorf("the device "+nameFormat+", which holds the packets, is down or gone", owner.Attrs().Index)
	}
	filters, err := findFilters(owner)
	if err != nil {
		return err
	}
	if len(filters) < 2 {
		return fmt.Errorf("a filter that leads to or from %s has been removed", link.Attrs().Name)
	}
	return nil
}

// Remove undoes Install, or any part of it. It drops what the ifb still holds.
func Remove(owner netlink.Link) error {
	filters, err := findFilters(owner)
	for _, filter := range filters {
		err = errors.Join(err, removeFilter(filter))
	}
	return errors.Join(err, RemoveDevice(owner.Attrs().Index))
}

// RemoveDevice is Remove for an interface that is gone, and its filters with it.
func RemoveDevice(ifindex int) error {
	link, err := Find(ifindex)
	if link == nil {
		return err
	}
	if err := netlink.LinkDel(link); err != nil {
		return fmt.Errorf("removing %s: %w", link.Attrs().Name, err)
	}
	return nil
}
