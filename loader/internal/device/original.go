package device

import (
	"errors"
	"fmt"
	"time"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"

	"evenping/loader/internal/bpfmaps"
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

// findOriginalState also returns what an earlier agent has left, or nil.
func findOriginalState(link netlink.Link, tree qdisc.Tree) (*originalState, *leftovers, error) {
	// Without a record, everything but our root is the admin's.
	original := originalState{hadClsact: tree.HasClsact(), txQueueLen: link.Attrs().TxQLen}
	old, _, err := filter.Find(link, filter.Egress)
	if old == nil {
		oldIFB, ifbErr := ifb.Find(link.Attrs().Index)
		var left *leftovers
		if tree.IsOurs() || oldIFB != nil {
			left = &leftovers{}
		}
		return &original, left, errors.Join(err, ifbErr)
	}
	if recorded, err := parseOriginalState(old.Name); err == nil {
		original = recorded
	}
	return &original, &leftovers{program: ebpf.ProgramID(old.Id), pins: pinsOf(link.Attrs().Name)}, nil
}

// restore undoes Attach. It removes the qdiscs last, because doing so drops whatever they hold.
func (o originalState) restore(ifindex int) error {
	link, err := netlink.LinkByIndex(ifindex)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return ifb.RemoveDevice(ifindex)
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
		if err := awaitEmptyFQ(ifindex, bpfmaps.MaxDelay+100*time.Millisecond); err != nil {
			return err
		}
	}
	if err := ifb.Remove(link); err != nil {
		return err
	}
	return o.restoreQdiscs(link)
}

func (o originalState) restoreQdiscs(link netlink.Link) error {
	ifindex := link.Attrs().Index
	tree, err := qdisc.Read(ifindex)
	if err != nil {
		return err
	}
	err = qdisc.RemoveFQ(ifindex, tree, o.fq)
	if tree.HasClsact() && !o.hadClsact {
		err = errors.Join(err, filter.RemoveClsact(link))
	}
	// Adding any qdisc turns a length of 0 into 1000.
	if o.txQueueLen == 0 && link.Attrs().TxQLen != 0 {
		err = errors.Join(err, netlink.LinkSetTxQLen(link, 0))
	}
	return err
}
