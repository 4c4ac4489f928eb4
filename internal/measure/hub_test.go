package measure

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"evenping/balancer"
	"evenping/bpf"
	"evenping/internal/game"
	"evenping/loader"
)

const ms = time.Millisecond

var (
	ann     = netip.MustParseAddrPort("192.0.2.10:40000")
	sampled = Options{
		Game: loader.Source{Protocol: loader.UDP, Port: 19132}, Packets: game.Packets{Format: "raknet"}, Sampled: true,
	}
)

// fakeKernel copies the heads of a RakNet game, in which ann acknowledges each packet after 30 ms.
type fakeKernel struct {
	Pinger
	samples []loader.Sample

	mu       sync.Mutex
	sequence uint16
	err      error
	// silent copies no heads, and unswept has no flow.
	silent, unswept bool
}

func (*fakeKernel) Run(context.Context) {}

func (k *fakeKernel) AppendFlows(flows []loader.Flow, _ loader.Source, _ netip.AddrPort) []loader.Flow {
	if k.unswept {
		return flows
	}
	return append(flows, loader.Flow{Client: ann})
}

func (k *fakeKernel) AppendSamples(samples []loader.Sample, _ *loader.Flow) []loader.Sample {
	return append(samples, k.samples...)
}

func (k *fakeKernel) ReadHeads(visit func(loader.Head) bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.silent {
		return nil
	}
	k.sequence++
	number := append(binary.LittleEndian.AppendUint16(nil, k.sequence), 0)
	server := netip.MustParseAddrPort("192.0.2.1:19132")
	sent := append([]byte{0x84}, number...)
	acknowledgement := append([]byte{0xc0, 0, 1, 1}, number...)
	visit(loader.Head{Server: server, Client: ann, At: time.Now().Add(-30 * ms), Payload: sent})
	visit(loader.Head{Server: server, Client: ann, At: time.Now(), Payload: acknowledgement, FromClient: true})
	return k.err
}

func (k *fakeKernel) fail(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.err = err
}

func (k *fakeKernel) setSilent(silent bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.silent = silent
}

func withHub(t *testing.T, test func(*testing.T, *Hub, *fakeKernel)) {
	synctest.Test(t, func(t *testing.T) {
		kernel := &fakeKernel{}
		hub := NewHub(kernel, kernel)
		go hub.Run(t.Context())
		test(t, hub, kernel)
	})
}

func wireSamples(m *Meter) []balancer.Sample {
	return m.AppendWireSamples(nil, ann, &m.Look().Flows[0])
}

func TestAnErrorOfTheRingIsShownOnlyWhileItLasts(t *testing.T) {
	withHub(t, func(t *testing.T, hub *Hub, kernel *fakeKernel) {
		broken := errors.New("the ring is broken")
		meter := hub.NewMeter(sampled)
		for _, step := range []struct {
			what string
			do   func()
			want error
		}{
			{"a read fails", func() { kernel.fail(broken) }, broken},
			{"the next succeeds", func() { kernel.fail(nil) }, nil},
			{"another fails", func() { kernel.fail(broken) }, broken},
			{"no server wants heads any more", meter.Close, nil},
		} {
			step.do()
			time.Sleep(time.Second)
			if err := hub.Err(); !errors.Is(err, step.want) {
				t.Errorf("%s: got %v, want %v", step.what, err, step.want)
			}
		}
	})
}

func TestAServerThatReplacesAnotherGetsItsPortsHeads(t *testing.T) {
	withHub(t, func(t *testing.T, hub *Hub, _ *fakeKernel) {
		old := hub.NewMeter(sampled)
		meter := hub.NewMeter(sampled)
		old.Close()
		time.Sleep(time.Second)
		if samples := wireSamples(meter); len(samples) < 10 || samples[0].Most != 30*ms {
			t.Errorf("the samples are %v", samples)
		}
	})
}

func TestANewcomerIsListedOnlyOnceTheirDelayIsKnown(t *testing.T) {
	for _, c := range []struct {
		connectedFor time.Duration
		unswept      bool
		want         int
	}{
		{900 * ms, false, 1},
		{900 * ms, true, 0},
		{1900 * ms, true, 1}, // the kernel has no room for more newcomers
	} {
		withHub(t, func(t *testing.T, hub *Hub, kernel *fakeKernel) {
			kernel.setSilent(true)
			meter := hub.NewMeter(sampled)
			meter.Look()
			time.Sleep(time.Minute)

			kernel.unswept = c.unswept
			kernel.setSilent(false)
			time.Sleep(c.connectedFor)
			if players := meter.Look().Players; len(players) != c.want {
				t.Errorf("%+v: got %v", c, players)
			}
		})
	}
}

func TestTheKernelsWordBecomesTheBalancersSample(t *testing.T) {
	withHub(t, func(t *testing.T, hub *Hub, kernel *fakeKernel) {
		meter := hub.NewMeter(Options{})
		for ack, want := range map[bpf.CAck]balancer.Ack{
			bpf.CAckACK_CARRIED: balancer.Carried,
			bpf.CAckACK_OF_ONE:  balancer.BareOfOne,
			bpf.CAckACK_OF_MANY: balancer.BareOfMany,
		} {
			kernel.samples = []loader.Sample{loader.Sample(ack)<<60 | 3<<56 | 8000<<32 | 30000}
			got := wireSamples(meter)
			if len(got) != 1 || got[0] != (balancer.Sample{Least: 22 * ms, Most: 30 * ms, Ack: want, Skipped: 3}) {
				t.Errorf("acknowledgement %d: got %+v", ack, got)
			}
		}
	})
}
