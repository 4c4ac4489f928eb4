package rules

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

// Delay is what is added for one client.
type Delay struct {
	// Client is matched by address if it has port 0. An IPv4 address must be unmapped.
	Client netip.AddrPort
	// Added can be zero, which holds nothing, but has the client's flows learned and counted.
	Added time.Duration
	// StepUp has a UDP flow take a rise whole with its next packet, be it of Added, Limit or a manual lag.
	// Any other change is a ramp, which takes eight times its size.
	StepUp bool
	// Move, unless its Shift is zero, is a new order with each SetDelays.
	Move Move
	// If Limited, Added and a manual lag together come to at most Limit. A Move is on top of that.
	Limited bool
	Limit   time.Duration
}

// Move shifts the hold of a few packets, at once and without reordering any.
//
// Each flow that the client already has takes the order once. It starts with the next packet that the kernel can time,
// or in a Sampled game with the next that From picks, but not before an earlier move has run out.
// Until then, the next SetDelays replaces or cancels it.
type Move struct {
	// Shift is added to the hold of that packet, and of all that are sent within For after it. It can be negative.
	Shift, For time.Duration
	From       Selector
}

// Selector picks a game's packets by one byte of the UDP payload: payload[Offset]&Mask == Value.
// The zero value picks every one. Offset must be below 64. The answer to a query is never picked.
type Selector struct{ Offset, Mask, Value uint8 }

// noLimit is above any limit that has an effect.
const noLimit = bpfmaps.MaxDelay

func (d *Delay) limit() time.Duration {
	if !d.Limited {
		return noLimit
	}
	return min(d.Limit, noLimit)
}

// merge makes one delay of two for the same client: the smaller delay, the lower limit, any step, and the first move.
func (d *Delay) merge(other *Delay) {
	d.Added = min(d.Added, other.Added)
	d.Limit = min(d.limit(), other.limit())
	d.Limited = d.Limited || other.Limited
	d.StepUp = d.StepUp || other.StepUp
	if d.Move.Shift == 0 {
		d.Move = other.Move
	}
}

func (d *Delay) check() error {
	if d.limit() < 0 {
		return fmt.Errorf("its limit is %s, which is negative", d.Limit)
	}
	if d.Move.Shift == 0 {
		return checkDelay(d.Added)
	}
	return cmp.Or(checkDelay(d.Added), d.Move.check())
}

func checkDelay(delay time.Duration) error {
	if delay < 0 || delay > bpfmaps.MaxDelay {
		return fmt.Errorf("it must be between 0 and %s, not %s", bpfmaps.MaxDelay, delay)
	}
	return nil
}

func (m Move) check() error {
	if m.Shift.Abs() > bpfmaps.MaxDelay {
		return fmt.Errorf("a move shifts by at most %s, not %s", bpfmaps.MaxDelay, m.Shift)
	}
	if m.For < 0 {
		return errors.New("a move cannot last a negative time")
	}
	return m.From.check()
}

func (s Selector) check() error {
	const bytes = uint8(bpf.CLimitSELECTOR_BYTES)
	if s.Offset >= bytes {
		return fmt.Errorf("a selector's offset must be below %d, not %d", bytes, s.Offset)
	}
	return nil
}

// forKernel takes the generation that will begin once the rule is written.
func (d *Delay) forKernel(created time.Duration, generation uint64) bpf.CRule {
	rule := bpf.CRule{DelayNs: uint64(d.Added), CreatedNs: uint64(created), StepsUp: d.StepUp}
	if d.Limited {
		rule.Limited = true
		rule.LimitNs = uint32(d.limit())
	}
	if d.Move.Shift != 0 {
		rule.Order = bpf.COrder{
			ShiftNs:    int32(d.Move.Shift),
			ForNs:      uint64(d.Move.For),
			From:       d.Move.From.forKernel(),
			Generation: uint32(generation),
		}
	}
	return rule
}

func (s Selector) forKernel() bpf.CSelector {
	return bpf.CSelector{Offset: s.Offset, Mask: s.Mask, Value: s.Value}
}
