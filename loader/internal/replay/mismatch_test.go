package replay

import (
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"evenping/balancer"
	"evenping/bpf"
)

var otherClientAddr = netip.MustParseAddrPort("192.0.2.3:40000")

// udpFormats returns the names of those that time UDP in the kernel.
func udpFormats() []string {
	names := slices.Sorted(maps.Keys(bpf.Formats))
	return slices.DeleteFunc(names, func(name string) bool { return name == "tcp" || name == "sampled" })
}

// The balancer here has only the wire, so no check against the game's ping can help it.
func TestAFormatThatDoesNotMatchYieldsNoDelay(t *testing.T) {
	k := newKernel(t)
	for _, tr := range slices.Concat(captures(t), imitations(), noise()) {
		t.Run(tr.name, func(t *testing.T) {
			for _, format := range udpFormats() {
				if format == tr.format {
					continue
				}
				rounds := k.replay(t, format, tr.packets, time.Second)
				count := len(slices.Concat(rounds...))
				if count == 0 || k.readsAlike(t, format, tr) {
					continue
				}
				t.Logf("%s finds %d false samples", format, count)
				if d := firstDelay(rounds, tr.roundTrip); d != nil {
					t.Errorf("%s: got %+v from the samples %v", format, d, rounds)
				}
			}
		})
	}
}

// readsAlike reports whether a format finds only what the game's own does, since the two share a header.
func (k *kernel) readsAlike(t *testing.T, format string, tr traffic) bool {
	t.Helper()
	if !tr.isReadInKernel() {
		return false
	}
	right := slices.Concat(k.replay(t, tr.format, tr.packets, closeSweeps)...)
	isFalse := func(found balancer.Sample) bool {
		return !slices.ContainsFunc(right, func(s balancer.Sample) bool { return s.Most == found.Most })
	}
	return !slices.ContainsFunc(slices.Concat(k.replay(t, format, tr.packets, closeSweeps)...), isFalse)
}

// firstDelay gives the samples to one of two players whose lines are equal, so that neither needs a delay.
// It returns the first decisions that give one all the same, or nil.
func firstDelay(rounds [][]balancer.Sample, roundTrip time.Duration) []balancer.Decision {
	b := balancer.New(balancer.Settings{Source: balancer.Wire, MaxPing: time.Second, MaxAdded: time.Second})
	exact := slices.Repeat([]balancer.Sample{{Least: roundTrip, Most: roundTrip}}, 20)
	now := time.Unix(0, 0)
	for _, samples := range rounds {
		now = now.Add(time.Second)
		plan := b.Step(balancer.Round{Now: now, Players: []balancer.Player{
			{Slot: 0, Addr: clientAddr, Samples: samples},
			{Slot: 1, Addr: otherClientAddr, Samples: exact},
		}})
		if slices.ContainsFunc(plan.Decisions, func(d balancer.Decision) bool { return d.Added > 0 }) {
			return plan.Decisions
		}
	}
	return nil
}

// The kernel cannot tell such a counter from acknowledgements. The balancer can, since it does not answer to a delay.
func TestAClientsOwnCounterNeverSetsADelayUnderAuto(t *testing.T) {
	k := newKernel(t)
	for _, tr := range counters() {
		t.Run(tr.name, func(t *testing.T) {
			var fooled int
			for _, format := range udpFormats() {
				rounds := k.replay(t, format, tr.packets, time.Second)
				if len(slices.Concat(rounds...)) > 0 {
					fooled++
					wantLevelledByPing(t, format, rounds)
				}
			}
			if fooled == 0 {
				t.Error("no format takes the counter for acknowledgements, so this shows nothing")
			}
		})
	}
}

// wantLevelledByPing gives a counter's samples to players at 20 and 60 ms, whose game reports their pings truly.
func wantLevelledByPing(t *testing.T, format string, rounds [][]balancer.Sample) {
	t.Helper()
	b := balancer.New(balancer.Settings{UnconfirmedFormat: true, MaxPing: time.Second, MaxAdded: time.Second})
	lines := []time.Duration{20 * ms, 60 * ms}
	players := []balancer.Player{{Slot: 0, Addr: clientAddr}, {Slot: 1, Addr: otherClientAddr}}
	now := time.Unix(0, 0)
	for round, samples := range rounds {
		now = now.Add(time.Second)
		for i := range players {
			p := &players[i]
			p.Ping = balancer.Ping{At: now, Valid: true, RTT: lines[i] + p.Stamped, Step: 2 * ms, Limit: time.Second}
			p.Samples = departingLater(samples, p.Stamped)
		}
		for i, d := range b.Step(balancer.Round{Now: now, Players: players}).Decisions {
			if d.Source == balancer.Wire {
				t.Fatalf("%s: in round %d player %d has %+v", format, round, i, d)
			}
			players[i].Stamped = d.Added
		}
	}
	if players[0].Stamped != 40*ms || players[1].Stamped != 0 {
		t.Errorf("%s: the delays are %s and %s", format, players[0].Stamped, players[1].Stamped)
	}
}

// departingLater returns a counter's samples under a delay: they are timed from later, and end when they did.
func departingLater(samples []balancer.Sample, delay time.Duration) (later []balancer.Sample) {
	for _, s := range samples {
		later = append(later, balancer.Sample{Least: s.Least - delay, Most: s.Most - delay})
	}
	return later
}
