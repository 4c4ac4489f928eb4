package replay

import (
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"evenping/balancer"
	"evenping/internal/bpfobj"
)

// udpFormats returns the names of all formats but that of TCP.
func udpFormats() []string {
	names := slices.Sorted(maps.Keys(bpfobj.Formats))
	return slices.DeleteFunc(names, func(name string) bool { return name == "tcp" })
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
				if d := firstDelay(balancer.Wire, rounds, tr.roundTrip); d != nil {
					t.Errorf("%s: got %+v from the samples %v", format, d, rounds)
				}
			}
		})
	}
}

// readsAlike reports whether a format finds only what the game's own does, since the two share a header.
func (k *kernel) readsAlike(t *testing.T, format string, tr traffic) bool {
	t.Helper()
	if tr.format == "" {
		return false
	}
	right := slices.Concat(k.replay(t, tr.format, tr.packets, closeSweeps)...)
	isFalse := func(found balancer.Sample) bool {
		return !slices.ContainsFunc(right, func(s balancer.Sample) bool { return s.Most == found.Most })
	}
	return !slices.ContainsFunc(slices.Concat(k.replay(t, format, tr.packets, closeSweeps)...), isFalse)
}

// firstDelay gives the samples to one of two players whose lines and pings are equal, so that neither needs a delay.
// It returns the first decisions that give one all the same, or nil.
func firstDelay(source balancer.Source, rounds [][]balancer.Sample, roundTrip time.Duration) []balancer.Decision {
	b := balancer.New(balancer.Settings{Source: source, MaxPing: time.Second, MaxAdded: time.Second})
	exact := slices.Repeat([]balancer.Sample{{Least: roundTrip, Most: roundTrip}}, 20)
	now := time.Unix(0, 0)
	for _, samples := range rounds {
		now = now.Add(time.Second)
		ping := balancer.Ping{At: now, Valid: true, RTT: roundTrip, Window: time.Second, Step: 2 * ms, Limit: time.Second}
		plan := b.Step(balancer.Round{Now: now, Players: []balancer.Player{
			{Slot: 0, Addr: clientAddr, Ping: ping, Samples: samples},
			{Slot: 1, Addr: netip.MustParseAddrPort("192.0.2.3:40000"), Ping: ping, Samples: exact},
		}})
		if slices.ContainsFunc(plan.Decisions, func(d balancer.Decision) bool { return d.Added > 0 }) {
			return plan.Decisions
		}
	}
	return nil
}
