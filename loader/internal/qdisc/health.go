package qdisc

import "errors"

// Faults that InstallFQ repairs.
var (
	ErrMissing = errors.New("fq is no longer on every queue")
	ErrLowered = errors.New("fq's limits have been lowered, so it may drop or mistime packets")
)

// Health follows fq's counters, to see whether stamped packets are really held.
type Health struct {
	last counters
}

// NewHealth starts from the counters in the tree.
func NewHealth(tree Tree) Health { return Health{last: tree.fqTotals()} }

// Check takes the number of packets that were stamped since the last call. It returns how many fq has dropped since.
func (h *Health) Check(ifindex int, stamped uint64) (dropped uint64, err error) {
	tree, err := Read(ifindex)
	if err != nil {
		return 0, err
	}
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
	if stamped >= enough && h.last.throttled == before.throttled && h.last.queued == 0 {
		return dropped, errors.New("packets are stamped, but fq holds none: a later filter may be taking them")
	}
	return dropped, nil
}
