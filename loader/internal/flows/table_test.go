package flows

import (
	"flag"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"evenping/bpf"
	"evenping/bpf/bpftest"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/clock"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

var someClient = rapid.Custom(func(t *rapid.T) netip.AddrPort {
	addr := rapid.SampledFrom([]string{"192.0.2.1", "192.0.2.2", "2001:db8::1"}).Draw(t, "addr")
	return netip.AddrPortFrom(netip.MustParseAddr(addr), rapid.Uint16Max(2).Draw(t, "port"))
})

var someSource = rapid.Custom(func(t *rapid.T) bpfmaps.Source {
	return bpfmaps.Source{Port: rapid.Uint16Range(1, 2).Draw(t, "game port")}
})

func TestEachFlowKeepsItsOwnSamplesAsOthersComeAndGo(t *testing.T) {
	bpftest.NeedRoot(t)
	maps, err := bpfmaps.New(bpfmaps.Room{})
	bpftest.Must(t, err)
	defer maps.Close()
	table := NewTable(maps)
	present := map[bpfmaps.Key]*bpf.CFlow{}
	// Each write gets a number of its own, both as its packet count and as its sample.
	var serial uint64

	rapid.Check(t, func(t *rapid.T) {
		key := someSource.Draw(t, "source").To(someClient.Draw(t, "client"))
		if present[key] == nil {
			present[key] = new(bpf.CFlow)
		} else {
			delete(present, key)
			bpftest.Must(t, bpfmaps.Delete(maps[bpf.CMapFlows], key))
		}
		for key, flow := range present {
			serial++
			flow.Packets = serial
			flow.SeenNs = uint64(clock.Now())
			flow.Timing.Samples[flow.Timing.Count%sampleRing] = serial
			flow.Timing.Count++
			bpftest.Must(t, maps[bpf.CMapFlows].Put(key, flow))
		}
		bpftest.Must(t, table.Sweep(true))

		from := rapid.OneOf(someSource, rapid.Just(bpfmaps.Source{})).Draw(t, "from")
		to := rapid.OneOf(someClient, rapid.Just(netip.AddrPort{})).Draw(t, "to")
		var got, want []uint64
		for key, flow := range present {
			if from.To(to).Covers(key) {
				want = append(want, flow.Packets)
			}
		}
		for _, flow := range table.AppendFlows(nil, from.To(to)) {
			got = append(got, flow.Packets)
			if !slices.Equal(table.AppendSamples(nil, &flow), []Sample{Sample(flow.Packets)}) {
				t.Fatalf("%+v has the samples %v", flow, table.AppendSamples(nil, &flow))
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("got the flows %v, want %v", got, want)
		}
	})
}
