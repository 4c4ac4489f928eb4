package device

import (
	"errors"
	"fmt"
	"time"

	"github.com/vishvananda/netlink"

	"evenping/bpf"
	"evenping/loader/internal/ifb"
	"evenping/loader/internal/netdev"
	"evenping/loader/internal/qdisc"
)

// This file decides where fq goes: on the device itself, or on an ifb beside it.

// planFQ returns what keeps fq from being used, or "" if nothing does.
func (d *Device) planFQ() (whyNot string, err error) {
	existing, err := ifb.Find(d.ifindex)
	if err != nil {
		return "", err
	}
	// An ifb that is there may hold packets, and works with whatever qdiscs the device has been given since.
	d.hadIFB = existing != nil
	d.usesIFB = d.hadIFB || d.tree.ShouldStay(d.link, netdev.Forwards(d.link))
	if d.hadIFB {
		return "", nil
	}
	return qdisc.WhyNotFQ(d.link, d.tree), nil
}

// setIFBMark tells the egress program where fq is.
func (d *Device) setIFBMark() error {
	var mark uint32
	if d.usesIFB {
		mark = ifb.Mark
	}
	return d.objects.Variables[bpf.CVarIfbMark].Set(mark)
}

func (d *Device) installFQ() error {
	if d.usesIFB {
		err := d.installFQOnIFB()
		if err == nil || d.hadIFB {
			return err
		}
		d.notify("fq goes on the device itself, where other traffic meets it: %v", err)
		d.usesIFB = false
		if err := errors.Join(d.setIFBMark(), ifb.Remove(d.link)); err != nil {
			return err
		}
	}
	d.fq = qdisc.NewHealth(d.ifindex, d.tree)
	return qdisc.InstallFQ(d.link, d.tree)
}

func (d *Device) installFQOnIFB() error {
	link, err := ifb.Install(d.link)
	if err != nil {
		return err
	}
	tree, err := qdisc.Read(link.Attrs().Index)
	if err != nil {
		return err
	}
	d.fq = qdisc.NewHealth(link.Attrs().Index, tree)
	return nil
}

// awaitEmptyFQ waits for the fq that holds the device's packets, whichever agent has put it there.
func (d *Device) awaitEmptyFQ(timeout time.Duration) error {
	link, err := ifb.Find(d.ifindex)
	if err != nil {
		return err
	}
	if link != nil {
		return qdisc.AwaitEmpty(link.Attrs().Index, timeout)
	}
	return qdisc.AwaitEmpty(d.ifindex, timeout)
}

// cleanIFB removes an ifb whose interface is gone. Any other is cleaned with its interface, or is in use.
func cleanIFB(owner int) (found bool, err error) {
	_, err = netlink.LinkByIndex(owner)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return true, ifb.RemoveDevice(owner)
	}
	if err != nil {
		return false, fmt.Errorf("looking for interface %d: %w", owner, err)
	}
	return false, nil
}
