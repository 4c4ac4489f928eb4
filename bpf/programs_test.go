package bpf_test

import (
	"encoding/binary"
	"net/netip"
	"runtime"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"evenping/bpf"
	"evenping/bpf/bpftest"
)

const (
	udp = bpf.CProtocolPROTOCOL_UDP
	tcp = bpf.CProtocolPROTOCOL_TCP

	gamePort   = 27960
	clientPort = 40000

	ethernetLen = 14
	ipv4Len     = 20
	ipv6Len     = 40
)

// game runs the packets of one server and one client through the real programs, which are attached nowhere.
type game struct {
	t        *testing.T
	objects  *ebpf.Collection
	protocol bpf.CProtocol
	server   netip.Addr
	client   netip.Addr
}

// load loads the object that has the formats in testdata too.
func load(t *testing.T) *ebpf.Collection {
	t.Helper()
	bpftest.NeedRoot(t)
	spec, err := loadWidths()
	bpftest.Must(t, err)
	bpftest.Must(t, spec.Variables[bpf.CVarLinkHeaderLen].Set(uint32(ethernetLen)))
	objects, err := ebpf.NewCollection(spec)
	bpftest.Must(t, err)
	t.Cleanup(objects.Close)
	return objects
}

// newGame gives the client a delay of zero, so that its flow is learned and nothing is held.
func newGame(t *testing.T, format bpf.CFormat, ipv6 bool) *game {
	t.Helper()
	g := &game{
		t:        t,
		objects:  load(t),
		protocol: udp,
		server:   netip.MustParseAddr("192.0.2.1"),
		client:   netip.MustParseAddr("192.0.2.2"),
	}
	if format == bpf.CFormatFORMAT_TCP {
		g.protocol = tcp
	}
	if ipv6 {
		g.server = netip.MustParseAddr("2001:db8::1")
		g.client = netip.MustParseAddr("2001:db8::2")
	}

	var ports bpf.CPorts
	ports.Words[gamePort/64] = 1 << (gamePort % 64)
	shape := bpf.CShapeSHAPE_PROTOCOL | bpf.CShapeSHAPE_GAME_PORT
	rule := g.flowKey()
	rule.Server = [16]byte{}

	maps := g.objects.Maps
	bpftest.Must(t, maps[bpf.CMapGamePorts].Put(uint32(0), &ports))
	bpftest.Must(t, maps[bpf.CMapGames].Put(
		bpf.CGameKey{Port: gamePort, Protocol: g.protocol}, bpf.CGame{Format: format, Shape: uint32(shape)}))
	bpftest.Must(t, maps[bpf.CMapDelays].Put(rule, bpf.CRule{}))
	return g
}

func (g *game) flowKey() bpf.CFlowKey {
	return bpf.CFlowKey{
		Client:     g.client.As16(),
		Server:     g.server.As16(),
		ClientPort: clientPort,
		GamePort:   gamePort,
		Protocol:   g.protocol,
	}
}

func (g *game) timing() bpf.CTiming {
	g.t.Helper()
	var flow bpf.CFlow
	bpftest.Must(g.t, g.objects.Maps[bpf.CMapFlows].Lookup(g.flowKey(), &flow))
	return flow.Timing
}

// toClient and fromClient make a frame of all that follows the ports.
func (g *game) toClient(afterPorts []byte) []byte {
	return g.frame(netip.AddrPortFrom(g.server, gamePort), netip.AddrPortFrom(g.client, clientPort), afterPorts)
}

func (g *game) fromClient(afterPorts []byte) []byte {
	return g.frame(netip.AddrPortFrom(g.client, clientPort), netip.AddrPortFrom(g.server, gamePort), afterPorts)
}

func (g *game) frame(from, to netip.AddrPort, afterPorts []byte) []byte {
	transport := binary.BigEndian.AppendUint16(nil, from.Port())
	transport = binary.BigEndian.AppendUint16(transport, to.Port())
	transport = append(transport, afterPorts...)

	frame := make([]byte, 12)
	if from.Addr().Is4() {
		frame = binary.BigEndian.AppendUint16(frame, unix.ETH_P_IP)
		frame = append(frame, 0x45, 0)
		frame = binary.BigEndian.AppendUint16(frame, uint16(ipv4Len+len(transport)))
		frame = append(frame, 0, 0, 0, 0, 64, byte(g.protocol), 0, 0)
	} else {
		frame = binary.BigEndian.AppendUint16(frame, unix.ETH_P_IPV6)
		frame = append(frame, 0x60, 0, 0, 0)
		frame = binary.BigEndian.AppendUint16(frame, uint16(len(transport)))
		frame = append(frame, byte(g.protocol), 64)
	}
	frame = append(frame, from.Addr().AsSlice()...)
	frame = append(frame, to.Addr().AsSlice()...)
	return append(frame, transport...)
}

func (g *game) send(frame []byte)    { g.run(bpf.CProgEvenpingEgress, frame) }
func (g *game) receive(frame []byte) { g.run(bpf.CProgEvenpingIngress, frame) }

func (g *game) run(program string, frame []byte) {
	g.t.Helper()
	_, err := g.objects.Programs[program].Run(&ebpf.RunOptions{Data: frame})
	bpftest.Must(g.t, err)
}

// datagram is the rest of a UDP header, and a payload of little-endian numbers.
func datagram(numbers ...uint32) []byte {
	data := binary.BigEndian.AppendUint16(nil, uint16(8+4*len(numbers)))
	data = append(data, 0, 0)
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint32(data, n)
	}
	return data
}

// segment is the rest of a TCP header with the ACK flag, and so many bytes of data.
func segment(sequence, acknowledgement uint32, size int) []byte {
	data := binary.BigEndian.AppendUint32(nil, sequence)
	data = binary.BigEndian.AppendUint32(data, acknowledgement)
	data = append(data, 5<<4, 0x10, 0xff, 0xff, 0, 0, 0, 0)
	return append(data, make([]byte, size)...)
}

// The fallbacks are what every kernel must take. The object has room for more formats than there are.
func TestTheProgramsLoadWithoutCapPerfmon(t *testing.T) {
	bpftest.NeedRoot(t)
	runtime.LockOSThread() // for good: the thread must end with its lowered capabilities
	var capabilities [2]unix.CapUserData
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	bpftest.Must(t, unix.Capget(&header, &capabilities[0]))
	capabilities[0].Effective = 1 << unix.CAP_NET_ADMIN
	capabilities[1].Effective = 1 << (unix.CAP_BPF - 32)
	bpftest.Must(t, unix.Capset(&header, &capabilities[0]))

	spec, err := loadWidths()
	bpftest.Must(t, err)
	delete(spec.Programs, bpf.CProgEvenpingEgress)
	delete(spec.Programs, bpf.CProgEvenpingIngress)
	objects, err := ebpf.NewCollection(spec)
	bpftest.Must(t, err)
	defer objects.Close()
	for name, program := range objects.Programs {
		info, err := program.Info()
		bpftest.Must(t, err)
		verified, _ := info.VerifiedInstructions()
		t.Logf("%s: the verifier has walked %d instructions", name, verified)
	}
}
