package qdisc

import "errors"

// Faults that InstallFQ repairs.
var (
	ErrMissing = errors.New("fq is no longer on every queue")
	ErrLowered = errors.New("fq's limits have been lowered, so it may drop or mistime packets")
)

// Health follows fq's counters, to see whether stamped packets are really held.
type Health struct {
	ifindex int
	last    counters
	listed  int // the size of the last listing

	// Since the last listing.
	checks  int
	stamped uint64
}

// qdiscsPerCheck bounds the work of a check on average: a longer listing is read less often.
const qdiscsPerCheck = 32

// NewHealth starts from the counters in the tree.
func NewHealth(ifindex int, tree Tree) Health {
	return Health{ifindex: ifindex, last: tree.fqTotals(), listed: tree.listed}
}

// Check takes the number of packets that were stamped since the last call, and whether the
// kernel has reported a change. It returns how many more packets fq is known to have dropped.
func (h *Health) Check(stamped uint64, changed bool) (dropped uint64, err error) {
	h.checks++
	h.stamped += stamped
	due := h.stamped > 0 && h.checks >= h.listed/qdiscsPerCheck
	if !due && !changed {
		return 0, nil
	}
	tree, err := Read(h.ifindex)
	if err != nil {
		return 0, err
	}
	dropped, err = h.compare(tree)
	h.listed = tree.listed
	h.checks = 0
	h.stamped = 0
	return dropped, err
}

func (h *Health) compare(tree Tree) (dropped uint64, err error) {
	if !tree.allFQ() {
		return 0, ErrMissing
	}
	before := h.last
	h.last = tree.fqTotals()
	if h.last.drops > before.drops {
		dropped = uint64(h.last.drops - before.drops)
	}

	for _, q := range tree.leaves() {
		if q.settings != q.settings.Raised() {
			return dropped, ErrLowered
		}
	}
	// The program's counter and fq's are read a moment apart, so a few packets prove nothing.
	const enough = 8
	// Packets that queue up behind a moved one share its wait, which fq may have counted before.
	wasHolding := before.queued > 0
	if h.stamped >= enough && !wasHolding && h.last.throttled == before.throttled && h.last.queued == 0 {
		return dropped, errors.New("packets are stamped, but fq holds none: a later filter may be taking them")
	}
	return dropped, nil
}
