package server

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/measure"
	"evenping/loader"
)

// emptyKernel has seen no packets, and takes any delay.
type emptyKernel struct {
	Datapath
	measure.Kernel
}

func (emptyKernel) SetDelays(loader.Source, []loader.Delay) error                   { return nil }
func (emptyKernel) SetNewcomers(loader.Source, loader.Newcomers) error              { return nil }
func (emptyKernel) Delays(loader.Source) map[netip.AddrPort]time.Duration           { return nil }
func (emptyKernel) AppendSamples(s []loader.Sample, _ *loader.Flow) []loader.Sample { return s }

func (emptyKernel) AppendFlows(flows []loader.Flow, _ loader.Source, _ netip.AddrPort) []loader.Flow {
	return flows
}

func TestTheBalancerIsToldOfAnEarlierRangeOnce(t *testing.T) {
	file, err := config.FromFlags(map[string]any{"game": "quake3e", "roster": "push", "game_port": 27960})
	if err != nil {
		t.Fatal(err)
	}
	c := file.Servers[0]
	flow := netip.MustParseAddrPort("192.0.2.10:40000")
	earlier := balancer.Range{Low: 8 * ms, High: 12 * ms}

	for name, test := range map[string]struct {
		listedAs string
		after    time.Duration
		want     balancer.Range
	}{
		"with the port":    {"192.0.2.10:40000", time.Second, earlier},
		"without the port": {"192.0.2.10", time.Second, earlier},
		"on another port":  {"192.0.2.10:1", time.Second, balancer.Range{}},
		"too late":         {"192.0.2.10:40000", 2 * handoverLifetime, balancer.Range{}},
	} {
		synctest.Test(t, func(t *testing.T) {
			host := Host{Datapath: emptyKernel{}, Measuring: measure.NewHub(emptyKernel{}, nil)}
			handover := Handover{Origin: originOf(&c), At: time.Now(), Players: []Player{{Addr: flow, Low: 8, High: 12}}}
			s, _ := New(c, host, Carried{Players: handover})
			time.Sleep(test.after)
			if err := s.Push(api.Roster{Players: []api.RosterPlayer{{Addr: test.listedAs}}}); err != nil {
				t.Fatal(err)
			}

			var buffers Buffers
			for cycle, want := range []balancer.Range{test.want, {}} {
				s.Cycle(&buffers, false)
				if got := buffers.players[0].Earlier; got != want {
					t.Errorf("%s: cycle %d tells of %v, want %v", name, cycle, got, want)
				}
			}
		})
	}
}
