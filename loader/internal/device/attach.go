package device

import (
	"fmt"

	"evenping/loader/internal/filter"
	"evenping/loader/internal/program"
	"evenping/loader/internal/qdisc"
)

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
	err := d.programs.putIngressFilter(d.ifindex)
	d.hasIngress = err == nil
	if err != nil {
		d.notify("round trips cannot be timed on the wire: %v", err)
	}
	if d.programs.hold == nil {
		if err := d.installFQ(); err != nil {
			return fmt.Errorf("installing fq: %w", err)
		}
	}
	d.Pin()
	return nil
}

func (d *Device) putEgressFilter() error {
	if err := d.programs.setIFBMark(d.fq.usesIFB); err != nil {
		return err
	}
	err := filter.Put(d.ifindex, filter.Egress, d.programs.objects.Programs[program.Egress], d.original.String())
	if err != nil {
		return fmt.Errorf("on egress, %w", err)
	}
	return nil
}
