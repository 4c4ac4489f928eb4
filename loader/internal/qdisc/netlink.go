package qdisc

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/loader/internal/netdev"
)

// This file speaks raw netlink, since the library can neither set fq's orphan_mask nor read its counters.

// Flags for put.
const (
	changeInPlace   = 0
	createOrReplace = unix.NLM_F_CREATE | unix.NLM_F_REPLACE
)

// Positions of fields in the kernel's gnet_stats_queue and tc_fq_qd_stats.
const (
	queuedField    = 0
	dropsField     = 2
	throttledField = 3
)

// Read lists an interface's qdiscs.
func Read(ifindex int) (Tree, error) {
	messages, err := netdev.Dump(func() ([][]byte, error) {
		request := nl.NewNetlinkRequest(unix.RTM_GETQDISC, unix.NLM_F_DUMP)
		request.AddData(&nl.TcMsg{Ifindex: int32(ifindex)})
		return request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWQDISC)
	})
	if err != nil {
		return Tree{}, fmt.Errorf("listing the qdiscs: %w", err)
	}
	tree := Tree{listed: len(messages)}
	for _, message := range messages {
		header := nl.DeserializeTcMsg(message)
		if int(header.Ifindex) != ifindex {
			continue
		}
		q := parse(header, attributes(message[header.Len():]))
		switch q.parent {
		case netlink.HANDLE_ROOT:
			tree.root = q
		case netlink.HANDLE_CLSACT:
			tree.hook = q.kind
		default:
			tree.children = append(tree.children, q)
		}
	}
	return tree, nil
}

func parse(header *nl.TcMsg, attrs map[uint16][]byte) qdisc {
	q := qdisc{
		kind:   strings.TrimRight(string(attrs[nl.TCA_KIND]), "\x00"),
		handle: header.Handle,
		parent: header.Parent,
	}
	stats := attributes(attrs[nl.TCA_STATS2])
	q.queued = field[uint32](stats[nl.TCA_STATS_QUEUE], queuedField)
	q.drops = field[uint32](stats[nl.TCA_STATS_QUEUE], dropsField)
	if q.kind != "fq" {
		return q
	}
	q.throttled = field[uint64](stats[nl.TCA_STATS_APP], throttledField)

	options := attributes(attrs[nl.TCA_OPTIONS])
	q.paces = field[uint32](options[nl.TCA_FQ_RATE_ENABLE], 0) != 0
	q.settings = Settings{
		Limit:      field[uint32](options[nl.TCA_FQ_PLIMIT], 0),
		FlowLimit:  field[uint32](options[nl.TCA_FQ_FLOW_PLIMIT], 0),
		OrphanMask: field[uint32](options[nl.TCA_FQ_ORPHAN_MASK], 0),
		HorizonUs:  field[uint32](options[nl.TCA_FQ_HORIZON], 0),
	}
	return q
}

// attributes indexes netlink attributes by type. Malformed ones read as absent.
func attributes(data []byte) map[uint16][]byte {
	attrs, _ := nl.ParseRouteAttr(data)
	byType := make(map[uint16][]byte, len(attrs))
	for _, attr := range attrs {
		byType[attr.Attr.Type&nl.NLA_TYPE_MASK] = attr.Value
	}
	return byType
}

// field reads the nth number of a C struct of such numbers, or 0 if it is too short.
func field[T uint32 | uint64](data []byte, n int) T {
	fields := make([]T, n+1)
	_, _ = binary.Decode(data, binary.NativeEndian, fields)
	return fields[n]
}

// put creates or changes a qdisc, as the flags say.
func put(ifindex int, q qdisc, flags int, options map[uint16]uint32) error {
	request := nl.NewNetlinkRequest(unix.RTM_NEWQDISC, flags|unix.NLM_F_ACK)
	request.AddData(&nl.TcMsg{Ifindex: int32(ifindex), Handle: q.handle, Parent: q.parent})
	request.AddData(nl.NewRtAttr(nl.TCA_KIND, nl.ZeroTerminated(q.kind)))
	if options != nil {
		nested := nl.NewRtAttr(nl.TCA_OPTIONS, nil)
		for attr, value := range options {
			nested.AddRtAttr(int(attr), nl.Uint32Attr(value))
		}
		request.AddData(nested)
	}
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}

func remove(ifindex int, parent uint32) error {
	request := nl.NewNetlinkRequest(unix.RTM_DELQDISC, unix.NLM_F_ACK)
	request.AddData(&nl.TcMsg{Ifindex: int32(ifindex), Parent: parent})
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}

// AddClsact adds the qdisc that carries filters, unless it is there.
func AddClsact(ifindex int) error {
	if err := put(ifindex, qdisc{kind: "clsact", parent: netlink.HANDLE_CLSACT}, createOrReplace, nil); err != nil {
		return fmt.Errorf("adding the clsact qdisc (module sch_ingress): %w", err)
	}
	return nil
}

// RemoveClsact removes that qdisc, with all its filters.
func RemoveClsact(ifindex int) error { return remove(ifindex, netlink.HANDLE_CLSACT) }

// SetNoQueue has packets go straight to the interface's driver.
func SetNoQueue(ifindex int) error {
	return put(ifindex, qdisc{kind: "noqueue", parent: netlink.HANDLE_ROOT}, createOrReplace, nil)
}
