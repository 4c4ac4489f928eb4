package device

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"

	"evenping/loader/internal/filter"
	"evenping/loader/internal/ifb"
	"evenping/loader/internal/qdisc"
)

// originalState is how a device was before any agent changed it. It is kept in our
// egress filter's name, so it lasts exactly as long as there is something to undo.
type originalState struct {
	hadClsact  bool
	txQueueLen int
	fq         qdisc.Settings // zero unless the device had an admin's own fq
}

const originalFormat = "evenping:was:clsact=%t,txqueuelen=%d,fq=%d/%d/%d/%d"

func (o originalState) String() string {
	return fmt.Sprintf(originalFormat, o.hadClsact, o.txQueueLen,
		o.fq.Limit, o.fq.FlowLimit, o.fq.OrphanMask, o.fq.HorizonUs)
}

func parseOriginalState(filterName string) (originalState, error) {
	var o originalState
	_, err := fmt.Sscanf(filterName, originalFormat, &o.hadClsact, &o.txQueueLen,
		&o.fq.Limit, &o.fq.FlowLimit, &o.fq.OrphanMask, &o.fq.HorizonUs)
	return o, err
}

// followAdmin takes in what an admin has changed since the state was noted.
func (o *originalState) followAdmin(tree qdisc.Tree) {
	if !tree.HasClsact() {
		o.hadClsact = false
	}
	settings, ok := tree.AdminFQ()
	tunedByUs := o.fq != qdisc.Settings{} && settings == o.fq.Raised()
	if ok && !tunedByUs {
		o.fq = settings
	}
}

// findOriginalState also notes what an earlier agent has left.
func (d *Device) findOriginalState() error {
	// Without a record, everything but our root is the admin's.
	d.original = &originalState{hadClsact: d.tree.HasClsact(), txQueueLen: d.link.Attrs().TxQLen}
	old, _, err := filter.Find(d.link, filter.Egress)
	if old == nil {
		oldIFB, ifbErr := ifb.Find(d.ifindex)
		if d.tree.IsOurs() || oldIFB != nil {
			d.leftovers = &leftovers{}
		}
		return errors.Join(err, ifbErr)
	}
	d.leftovers = &leftovers{program: ebpf.ProgramID(old.Id)}
	if recorded, err := parseOriginalState(old.Name); err == nil {
		d.original = &recorded
	}
	return nil
}
