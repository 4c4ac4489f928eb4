package device

import (
	"errors"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"

	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/netdev"
	"evenping/loader/internal/qdisc"
)

// InheritMaps opens the maps of the agent before, so that its delays can go on.
// It returns nil if there are none, or they are of no use.
func InheritMaps(devices []*Device) bpfmaps.Set {
	i := slices.IndexFunc(devices, func(d *Device) bool { return d.leftovers.leaseID() != 0 })
	if i < 0 {
		return nil
	}
	first := devices[i]
	maps, err := bpfmaps.Open(first.leftovers.openMap)
	if err == nil && hadOtherDevices(devices, first.leftovers.leaseID()) {
		err = errors.New("it had other devices")
	}
	if err != nil {
		first.notify("the maps of the agent before are replaced: %v", err)
		_ = maps.Close() // only our descriptors
		return nil
	}
	first.notify("going on with the maps of the agent before")
	return maps
}

// hadOtherDevices reports whether the agent with that lease had a device
// that is not among these, or one of these has another agent's leftovers.
func hadOtherDevices(devices []*Device, lease ebpf.MapID) bool {
	for _, d := range devices {
		if d.leftovers != nil && d.leftovers.leaseID() != lease {
			return true
		}
	}
	return len(abandonedLinks(devices)) > 0
}

// abandonedLinks are not among the devices, but have leftovers of the same agent as one of them.
func abandonedLinks(devices []*Device) []netlink.Link {
	all, _ := netdev.All() // at worst they stay for a clean-up, and delay nothing
	var abandoned []netlink.Link
	for _, link := range all {
		if slices.ContainsFunc(devices, func(d *Device) bool { return d.ifindex == link.Attrs().Index }) {
			continue
		}
		_, left, _ := findOriginalState(link, qdisc.Tree{}) // after an error there is no lease
		lease := left.leaseID()
		if lease != 0 && slices.ContainsFunc(devices, func(d *Device) bool { return d.leftovers.leaseID() == lease }) {
			abandoned = append(abandoned, link)
		}
	}
	return abandoned
}
