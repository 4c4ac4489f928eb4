package device

import (
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/filter"
	"evenping/loader/internal/hold"
	"evenping/loader/internal/ifb"
	"evenping/loader/internal/netdev"
	"evenping/loader/internal/program"
	"evenping/loader/internal/qdisc"
)

const ethernetHeaderLen = 14

// Load readies the programs, and the user-space hold if there is to be one. No packet meets them yet.
// After an error the device has what it had before.
func (d *Device) Load(maps bpfmaps.Set) error {
	var userspace *hold.Hold
	if d.status.Backend == Userspace {
		var err error
		userspace, err = hold.Open(d.link)
		if err != nil {
			return fmt.Errorf("packets must be held in user space, as %s, but %w", d.status.Why, err)
		}
	}
	objects, err := program.Load(programConfig(d.link, userspace), maps)
	if err == nil && userspace != nil {
		err = userspace.Start(objects.Programs[program.TAP], objects.Maps[bpf.CMapRelayClock])
	}
	if err != nil {
		unload(objects, userspace)
		return err
	}
	d.objects = objects
	d.hold = userspace
	return nil
}

func programConfig(link netlink.Link, userspace *hold.Hold) program.Config {
	var config program.Config
	if netdev.HasEthernetHeader(link) {
		config.LinkHeaderLen = ethernetHeaderLen
	}
	if userspace != nil {
		config.TAPIndex = uint32(userspace.TAPIndex())
	}
	return config
}

// unload undoes Load. Either argument can be nil.
func unload(objects *ebpf.Collection, userspace *hold.Hold) {
	if userspace != nil {
		userspace.Close()
	}
	if objects != nil {
		objects.Close()
	}
}

// Attach puts the filters and fq on the device. Those that are there are changed in place, which drops nothing.
func (d *Device) Attach() error {
	d.mustRestore = true
	if err := qdisc.AddClsact(d.ifindex); err != nil {
		return err
	}
	// The egress filter goes first: its name records what the rest changes.
	if err := d.putEgressFilter(); err != nil {
		return err
	}
	d.swapErr = nil
	err := d.putIngressFilter()
	d.hasIngress = err == nil
	if err != nil {
		d.notify("round trips cannot be timed on the wire: %v", err)
	}
	if d.hold == nil {
		if err := d.installFQ(); err != nil {
			return fmt.Errorf("installing fq: %w", err)
		}
	}
	d.Pin()
	return nil
}

func (d *Device) putEgressFilter() error {
	if err := d.setIFBMark(); err != nil {
		return err
	}
	err := filter.Put(d.ifindex, filter.Egress, d.objects.Programs[program.Egress], d.original.String())
	if err != nil {
		return fmt.Errorf("on egress, %w", err)
	}
	return nil
}

func (d *Device) putIngressFilter() error {
	err := filter.Put(d.ifindex, filter.Ingress, d.objects.Programs[program.Ingress], program.Ingress)
	if err != nil {
		return fmt.Errorf("on ingress, %w", err)
	}
	return nil
}

// restore undoes Attach. It removes the qdiscs last, because doing so drops whatever they hold.
func (d *Device) restore() error {
	link, err := netlink.LinkByIndex(d.ifindex)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return ifb.RemoveDevice(d.ifindex)
	}
	if err != nil {
		return err
	}
	if _, err := filter.Remove(link, filter.Ingress); err != nil {
		return err
	}
	wasAttached, err := filter.Remove(link, filter.Egress)
	if err != nil {
		return err
	}
	if wasAttached {
		if err := d.awaitEmptyFQ(bpfmaps.MaxDelay + 100*time.Millisecond); err != nil {
			return err
		}
	}
	if err := ifb.Remove(link); err != nil {
		return err
	}
	return d.restoreQdiscs(link)
}

func (d *Device) restoreQdiscs(link netlink.Link) error {
	tree, err := qdisc.Read(d.ifindex)
	if err != nil {
		return err
	}
	err = qdisc.RemoveFQ(d.ifindex, tree, d.original.fq)
	if tree.HasClsact() && !d.original.hadClsact {
		err = errors.Join(err, filter.RemoveClsact(link))
	}
	// Adding any qdisc turns a length of 0 into 1000.
	if d.original.txQueueLen == 0 && link.Attrs().TxQLen != 0 {
		err = errors.Join(err, netlink.LinkSetTxQLen(link, 0))
	}
	return err
}
