package hold

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/bpf"
	"evenping/bpf/bpftest"
	"evenping/loader/internal/clock"
	"evenping/test/isolate"
)

const (
	ms = time.Millisecond
	// etherType is one for experiments.
	etherType = 0x88b5
	patience  = 10 * time.Second
)

var must = bpftest.Must

// bench is a hold on one end of a veth pair. It writes the headers that the programs would.
type bench struct {
	*Hold
	t      *testing.T
	device netlink.Link
	// socket sends into the TAP device, and receives at the pair's other end.
	socket int
	close  func()
}

func newBench(t *testing.T) *bench {
	near, far := isolate.Veth(t)
	h, err := Open(near)
	must(t, err)
	b := &bench{Hold: h, t: t, device: near, close: sync.OnceFunc(h.Close)}
	t.Cleanup(b.close)

	pass, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type:         ebpf.SchedCLS,
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	must(t, err)
	defer pass.Close()
	progress, err := ebpf.NewMap(bpftest.Spec(t).Maps[bpf.CMapRelayClock])
	must(t, err)
	defer progress.Close()
	must(t, h.Start(pass, progress))

	b.socket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(b.socket) })
	must(t, unix.Bind(b.socket, &unix.SockaddrLinklayer{Protocol: nl.Swap16(etherType), Ifindex: far.Attrs().Index}))
	return b
}

// frame is an Ethernet frame whose last byte names it.
func frame(name byte) []byte {
	addresses := slices.Repeat([]byte{0xff}, 12)
	return append(binary.BigEndian.AppendUint16(addresses, etherType), name)
}

func withHeader(header bpf.CHoldHeader, frame []byte) []byte {
	header.Magic = uint32(bpf.CLimitHOLD_MAGIC)
	data, _ := binary.Append(nil, binary.NativeEndian, header)
	return append(data, frame...)
}

func (b *bench) send(data []byte) {
	b.t.Helper()
	must(b.t, unix.Sendto(b.socket, data, 0, &unix.SockaddrLinklayer{Ifindex: b.TAPIndex()}))
}

func (b *bench) hold(name byte, until time.Duration) {
	b.t.Helper()
	b.send(withHeader(bpf.CHoldHeader{DepartureNs: uint64(until)}, frame(name)))
}

func (b *bench) await(what string, happened func() bool) {
	b.t.Helper()
	deadline := time.Now().Add(patience)
	for !happened() {
		if time.Now().After(deadline) {
			b.t.Fatalf("still waiting for %s", what)
		}
		time.Sleep(ms)
	}
}

// wantNext sets no limit on lateness: the tests in the virtual machine do, on its steady clock.
func (b *bench) wantNext(name byte, notBefore time.Duration) {
	b.t.Helper()
	got := make([]byte, 100)
	b.await("a packet", func() bool {
		n, _, err := unix.Recvfrom(b.socket, got, unix.MSG_DONTWAIT)
		if err == nil {
			got = got[:n]
		}
		return err == nil
	})
	if early := notBefore - clock.Now(); early > 0 || !slices.Equal(got, frame(name)) {
		b.t.Errorf("got %q, %s before its time; want %q", got, early, frame(name))
	}
}

func TestPacketsLeaveByTheirTimesAndThenInTheirOrder(t *testing.T) {
	b := newBench(t)
	first := clock.Now() + 500*ms
	second := first + 50*ms
	// More than one round reads.
	const ties = 3 * readsPerRound
	for name := range byte(ties) {
		b.hold(name, second)
	}
	b.hold('z', first)

	b.wantNext('z', first)
	for name := range byte(ties) {
		b.wantNext(name, second)
	}
	if dropped := b.TakeDropped(); dropped > 0 || b.Err() != nil {
		t.Errorf("%d dropped, %v", dropped, b.Err())
	}
}

func TestCloseSendsWhatIsHeldOnTimeAndRemovesTheTAPDevice(t *testing.T) {
	b := newBench(t)
	due := clock.Now() + 100*ms
	b.hold('a', due)
	b.close()
	b.wantNext('a', due)
	if _, err := netlink.LinkByIndex(b.TAPIndex()); !errors.As(err, new(netlink.LinkNotFoundError)) {
		t.Errorf("looking for the TAP device: %v", err)
	}
}

func TestAPacketWithoutAHeaderStopsTheHoldButLosesNoOther(t *testing.T) {
	b := newBench(t)
	due := clock.Now() + 50*ms
	b.hold('a', due)
	b.send(frame('b'))
	b.wantNext('a', due)
	b.await("an error", func() bool { return b.Err() != nil })
	if !strings.Contains(b.Err().Error(), "filter") {
		t.Error(b.Err())
	}
}

func TestAPacketThatCannotBeSentIsCountedOnce(t *testing.T) {
	b := newBench(t)
	must(t, netlink.LinkSetDown(b.device))
	b.hold('a', clock.Now())
	b.await("a drop", func() bool { return b.TakeDropped() == 1 })
	if again := b.TakeDropped(); again != 0 || b.Err() != nil {
		t.Errorf("%d more dropped, %v", again, b.Err())
	}
}

func TestATAPDeviceThatIsSetDownIsAFault(t *testing.T) {
	b := newBench(t)
	must(t, b.CheckTAP())
	tap, err := netlink.LinkByIndex(b.TAPIndex())
	must(t, err)
	must(t, netlink.LinkSetDown(tap))
	if b.CheckTAP() == nil {
		t.Error("no fault")
	}
}

func TestALoopbackDeviceIsRefused(t *testing.T) {
	isolate.Network(t)
	lo, err := netlink.LinkByName("lo")
	must(t, err)
	if _, err := Open(lo); !errors.Is(err, errLoopback) || !errors.Is(Check(lo), errLoopback) {
		t.Errorf("Open: %v; Check: %v", err, Check(lo))
	}
}

func TestAVLANTagIsPutBackIntoTheFrame(t *testing.T) {
	header := bpf.CHoldHeader{VlanProtocol: nl.Swap16(unix.ETH_P_8021Q), VlanTag: 0x123}
	want := slices.Insert(frame('a'), 12, 0x81, 0x00, 0x01, 0x23)
	if got, ok := parseDeparture(withHeader(header, frame('a'))); !ok || !slices.Equal(got.frame, want) {
		t.Errorf("got %+v, want %x", got, want)
	}
}
