package rig

import (
	"fmt"
	"slices"
	"time"
)

// Span selects packets by when they were sent.
type Span struct{ From, To time.Time }

// Watch lets the given time pass, and returns it.
func Watch(d time.Duration) Span {
	from := time.Now()
	time.Sleep(d)
	return Span{from, time.Now()}
}

// Cut divides the span into whole parts of a length.
func (s Span) Cut(length time.Duration) (parts []Span) {
	for from := s.From; !from.Add(length).After(s.To); from = from.Add(length) {
		parts = append(parts, Span{From: from, To: from.Add(length)})
	}
	return parts
}

func (s Span) has(t time.Time) bool { return !t.Before(s.From) && t.Before(s.To) }

// Tally is what became of a flow's packets.
type Tally struct {
	Sent, Refused, Duplicated, Reordered int
	// Lost has the times at which the missing packets were sent.
	Lost []time.Time
}

// IgnoreLossSoFar leaves what has been sent until now out of the lost packets.
// Without tcx, the kernel drops what is sent while an agent adds its qdisc.
func (f *Flow) IgnoreLossSoFar() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ignoreLossBefore = len(f.sent)
}

// Tally first waits for packets that may still be held.
func (f *Flow) Tally() Tally {
	f.await(Span{To: time.Now()})
	f.mu.Lock()
	defer f.mu.Unlock()
	tally := Tally{Sent: len(f.sent), Refused: f.refused}
	seen := make([]bool, len(f.sent))
	highest := 0
	for _, a := range f.arrivals {
		if seen[a.seq] {
			tally.Duplicated++
		} else if a.seq < highest {
			tally.Reordered++
		}
		seen[a.seq] = true
		highest = max(highest, a.seq)
	}
	for seq, arrived := range seen {
		if !arrived && seq >= f.ignoreLossBefore {
			tally.Lost = append(tally.Lost, f.sent[seq])
		}
	}
	return tally
}

// WantIntact fails unless every packet arrived, once and in order. Stop sending first.
func (f *Flow) WantIntact() {
	f.t.Helper()
	if t := f.Tally(); t.Sent == 0 || len(t.Lost)+t.Duplicated+t.Reordered > 0 {
		f.t.Errorf("%s: of %d packets, %d were lost (%d at the socket), %d duplicated and %d reordered",
			f.Addr, t.Sent, len(t.Lost), t.Refused, t.Duplicated, t.Reordered)
	}
}

// Holds returns how long each packet of the span took, in order of arrival.
func (f *Flow) Holds(span Span) []time.Duration {
	f.t.Helper()
	f.await(span)
	holds, _ := f.holds(span)
	if len(holds) == 0 {
		f.t.Fatalf("%s: no packet arrived", f.Addr)
	}
	return holds
}

// Arrivals returns when each packet of the span has arrived so far.
func (f *Flow) Arrivals(span Span) (times []time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.arrivals {
		if span.has(a.sent) {
			times = append(times, a.sent.Add(a.hold))
		}
	}
	return times
}

func (f *Flow) holds(span Span) (holds []time.Duration, sent int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.arrivals {
		if span.has(a.sent) {
			holds = append(holds, a.hold)
		}
	}
	for _, t := range f.sent {
		if span.has(t) {
			sent++
		}
	}
	return holds, sent
}

// await gives the span's packets 3 s to arrive, which is well over the longest hold.
func (f *Flow) await(span Span) {
	deadline := span.To.Add(3 * time.Second)
	for time.Now().Before(deadline) {
		if holds, sent := f.holds(span); len(holds) >= sent {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// LatestHold is the median of the last few packets, or 0 before the first.
func (f *Flow) LatestHold() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	holds := []time.Duration{0}
	for _, a := range f.arrivals[max(0, len(f.arrivals)-16):] {
		holds = append(holds, a.hold)
	}
	return Quantile(holds, 0.5)
}

// AwaitHold waits until packets take the wanted time, give or take the room. See Allow for the timeout.
func (f *Flow) AwaitHold(want, room, timeout time.Duration) {
	f.t.Helper()
	Eventually(f.t, Allow(timeout), func() error {
		if got := f.LatestHold(); (got - want).Abs() > room {
			return fmt.Errorf("%s is held for %s, want %s", f.Addr, got, want)
		}
		return nil
	})
}

// Errors returns by how much each packet of the span missed the wanted hold.
func (f *Flow) Errors(span Span, want time.Duration) []time.Duration {
	f.t.Helper()
	errors := f.Holds(span)
	for i := range errors {
		errors[i] = (errors[i] - want).Abs()
	}
	return errors
}

// WantHold judges nine packets in ten on the guest's exact clock. On a real one, it is WantHoldNear.
func (f *Flow) WantHold(span Span, want time.Duration) {
	f.t.Helper()
	if !Guest() {
		f.WantHoldNear(span, want)
		return
	}
	if got := Quantile(f.Errors(span, want), 0.9); got > 500*time.Microsecond {
		f.t.Errorf("%s: want a hold of %s; the median is %s, and the error's p90 is %s",
			f.Addr, want, Quantile(f.Holds(span), 0.5), got)
	}
}

// WantHoldNear wants the usual hold within 3 ms. It is for a delay that the agent has had to estimate.
func (f *Flow) WantHoldNear(span Span, want time.Duration) {
	f.t.Helper()
	holds := f.Holds(span)
	if !near(holds, want, 3*time.Millisecond) {
		f.t.Errorf("%s: want a hold of %s; the median is %s, and the lower quartile %s",
			f.Addr, want, Quantile(holds, 0.5), Quantile(holds, 0.25))
	}
}

// near judges the median. But a busy machine makes packets late and never early,
// so on a real clock the holds are too long only if three in four are.
func near(holds []time.Duration, want, room time.Duration) bool {
	median := Quantile(holds, 0.5)
	onTime := median
	if !Guest() {
		onTime = Quantile(holds, 0.25)
	}
	return median >= want-room && onTime <= want+room
}

// Quantile takes q from 0 to 1.
func Quantile(values []time.Duration, q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(values))
	rank := int(q * float64(len(sorted)))
	return sorted[min(rank, len(sorted)-1)]
}

// FirstHeldFor returns when the first packet was sent from which on all have taken at least so long, or the zero time.
func (f *Flow) FirstHeldFor(least time.Duration) (sent time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range slices.Backward(f.arrivals) {
		if a.hold < least {
			break
		}
		sent = a.sent
	}
	return sent
}
