// Package qdisc puts fq on a network interface, checks that it holds packets, and restores what was there.
package qdisc

import (
	"slices"
)

// qdisc is one queueing discipline, as the kernel lists it.
type qdisc struct {
	kind   string
	handle uint32
	parent uint32
	counters

	// For fq only.
	settings Settings
	paces    bool
}

type counters struct {
	queued uint32
	drops  uint32
	// throttled is how often fq has put a flow to sleep.
	throttled uint64
}

// Tree is an interface's qdiscs.
type Tree struct {
	root     qdisc
	children []qdisc
	// hook is the kind of the qdisc that carries filters: clsact, ingress or none.
	hook string
	// listed counts the qdiscs of all interfaces, since the kernel lists them only together.
	listed int
}

// HasClsact reports whether there is a qdisc for egress and ingress filters.
func (t Tree) HasClsact() bool { return t.hook == "clsact" }

// HasOldIngress reports whether an ingress qdisc is in the place of clsact.
func (t Tree) HasOldIngress() bool { return t.hook == "ingress" }

// IsOurs reports whether an agent has installed the root.
func (t Tree) IsOurs() bool { return t.root.handle == ourRoot }

// isDefault reports whether deleting the root would bring this very tree back.
func (t Tree) isDefault() bool {
	return t.root.handle == 0 && !slices.ContainsFunc(t.children, func(q qdisc) bool { return q.handle != 0 })
}

// leaves returns the qdiscs that packets wait in.
func (t Tree) leaves() []qdisc {
	if t.root.kind == "mq" {
		return t.children
	}
	return []qdisc{t.root}
}

func (t Tree) allFQ() bool {
	leaves := t.leaves()
	return len(leaves) > 0 && !slices.ContainsFunc(leaves, func(q qdisc) bool { return q.kind != "fq" })
}

// fqTotals sums the counters of the leaves that are fq.
func (t Tree) fqTotals() counters {
	var total counters
	for _, q := range t.leaves() {
		if q.kind == "fq" {
			total.queued += q.queued
			total.drops += q.drops
			total.throttled += q.throttled
		}
	}
	return total
}
