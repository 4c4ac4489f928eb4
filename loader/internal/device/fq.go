package device

import (
	"errors"
	"fmt"
	"time"

	"github.com/vishvananda/netlink"

	"evenping/loader/internal/ifb"
	"evenping/loader/internal/netdev"
	"evenping/loader/internal/qdisc"
)

// fqPlace is where fq goes: on the device itself, or on an ifb beside it.
type fqPlace struct {
	tree    qdisc.Tree // the device's, when the place was planned
	hadIFB  bool       // whether the device had an ifb already
	usesIFB bool
	health  qdisc.Health
}

// plan returns what keeps fq from being used, or "" if nothing does.
func (p *fqPlace) plan(link netlink.Link) (whyNot string, err error) {
	existing, err := ifb.Find(link.Attrs().Index)
	if err != nil {
		return "", err
	}
	// An ifb that is there may hold packets, and works with whatever qdiscs the device has been given since.
	p.hadIFB = existing != nil
	p.usesIFB = p.hadIFB || p.tree.ShouldStay(link, netdev.Forwards(link))
	if p.hadIFB {
		return "", nil
	}
	return qdisc.WhyNotFQ(link, p.tree), nil
}

func (d *Device) installFQ() error {
	if d.fq.usesIFB {
		err := d.fq.installOnIFB(d.link)
		if err == nil || d.fq.hadIFB {
			return err
		}
		d.notify("fq goes on the device itself, where other traffic meets it: %v", err)
		d.fq.usesIFB = false
		if err := errors.Join(d.programs.setIFBMark(false), ifb.Remove(d.link)); err != nil {
			return err
		}
	}
	d.fq.health = qdisc.NewHealth(d.ifindex, d.fq.tree)
	return qdisc.InstallFQ(d.link, d.fq.tree)
}

func (p *fqPlace) installOnIFB(owner netlink.Link) error {
	link, err := ifb.Install(owner)
	if err != nil {
		return err
	}
	tree, err := qdisc.Read(link.Attrs().Index)
	if err != nil {
		return err
	}
	p.health = qdisc.NewHealth(link.Attrs().Index, tree)
	return nil
}

// awaitEmptyFQ waits for the fq that holds the device's packets, whichever agent has put it there.
func awaitEmptyFQ(ifindex int, timeout time.Duration) error {
	link, err := ifb.Find(ifindex)
	if err != nil {
		return err
	}
	if link != nil {
		return qdisc.AwaitEmpty(link.Attrs().Index, timeout)
	}
	return qdisc.AwaitEmpty(ifindex, timeout)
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
