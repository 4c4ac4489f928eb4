package bench

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"evenping/test/internal/rig"
)

const (
	// Where in its payload a packet has its number.
	numberAt = 32
	// The most packets in one run.
	maxPackets = 1 << 20

	shortestDelay = 5 * time.Millisecond
	longestDelay  = 75 * time.Millisecond
)

// delay differs from player to player, so that no two packets share a wake-up.
func (p player) delay() time.Duration {
	_, share := math.Modf(float64(p) * math.Phi)
	return (shortestDelay + time.Duration(share*float64(longestDelay-shortestDelay))).Round(time.Microsecond)
}

// link sends real packets from the servers' sockets, and times them at the far end of eth0.
type link struct {
	t        rig.T
	traffic  *traffic
	sockets  []int
	payload  []byte
	arrivals []byte // the far end's map: a time for each packet's number
}

// newLink must be called from within the box.
// If the far end is to answer, each packet comes back as its own acknowledgement.
func newLink(t rig.T, far *rig.Host, players int, answer bool) *link {
	l := &link{t: t, traffic: newTraffic(players), payload: make([]byte, snapshotSize)}
	for first := player(0); int(first) < players; first += serverSize {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		rig.Must(t, err)
		t.Cleanup(func() { unix.Close(fd) })
		// No shaper may push back on a socket.
		// Answers end at its full buffer, since reading them is the game's work.
		rig.Must(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, 64<<20))
		rig.Must(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 0))
		rig.Must(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: boxAddr.As4(), Port: int(first.server().Port())}))
		l.sockets = append(l.sockets, fd)
	}
	var arrivals *ebpf.Map
	arrivals, l.arrivals = sharedArray(t, 8, maxPackets)
	program := newProgram(t, farEnd(arrivals, answer)...)
	far.IP("link set eth0 address 02:00:00:00:00:02")
	far.Run("tc qdisc add dev eth0 clsact")
	far.Do(func() error {
		device, err := netlink.LinkByName("eth0")
		if err != nil {
			return err
		}
		return netlink.FilterAdd(&netlink.BpfFilter{
			FilterAttrs: netlink.FilterAttrs{
				LinkIndex: device.Attrs().Index,
				Parent:    netlink.HANDLE_MIN_INGRESS,
				Protocol:  unix.ETH_P_IP,
			},
			Fd:           program.FD(),
			DirectAction: true,
		})
	})
	return l
}

// farEnd stands for all the players, in a few dozen instructions. Sockets would cost more than what is measured.
func farEnd(arrivals *ebpf.Map, answer bool) asm.Instructions {
	const (
		skb   = asm.R6
		frame = asm.R7
		slot  = asm.R8

		// Offsets in struct __sk_buff.
		ifindex = 40
		data    = 76
		dataEnd = 80
	)
	program := asm.Instructions{
		// Make sure that the frame reaches to the packet's number.
		asm.Mov.Reg(skb, asm.R1),
		asm.LoadMem(frame, skb, data, asm.Word),
		asm.LoadMem(asm.R2, skb, dataEnd, asm.Word),
		asm.Mov.Reg(asm.R1, frame),
		asm.Add.Imm(asm.R1, headersLen+numberAt+4),
		asm.JGT.Reg(asm.R1, asm.R2, "drop"),

		// Look that number's slot up.
		asm.LoadMem(asm.R1, frame, headersLen+numberAt, asm.Word),
		asm.StoreMem(asm.RFP, -4, asm.R1, asm.Word),
		asm.LoadMapPtr(asm.R1, arrivals.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, -4),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "drop"),

		// Write the time there.
		asm.Mov.Reg(slot, asm.R0),
		asm.FnKtimeGetNs.Call(),
		asm.StoreMem(slot, 0, asm.R0, asm.DWord),
	}
	if answer {
		swap := func(a, b int16, size asm.Size) {
			program = append(program,
				asm.LoadMem(asm.R1, frame, a, size),
				asm.LoadMem(asm.R2, frame, b, size),
				asm.StoreMem(frame, a, asm.R2, size),
				asm.StoreMem(frame, b, asm.R1, size),
			)
		}
		swap(5, 11, asm.Byte)                         // where the MAC addresses differ
		swap(varyingFrom, varyingFrom+4, asm.Word)    // the IP addresses
		swap(varyingFrom+8, varyingFrom+10, asm.Half) // the ports
		program = append(program,
			asm.LoadMem(asm.R1, skb, ifindex, asm.Word),
			asm.Mov.Imm(asm.R2, 0),
			asm.FnRedirect.Call(),
			asm.Return(),
		)
	}
	return append(program, asm.Mov.Imm(asm.R0, int32(netlink.TC_ACT_SHOT)).WithSymbol("drop"), asm.Return())
}

// sentPackets are those of one run, by their numbers.
type sentPackets []sentPacket

type sentPacket struct {
	to player
	at time.Duration
}

// prepare makes room for a run beforehand, so that sending it allocates nothing.
func (l *link) prepare(count int) sentPackets {
	if count > maxPackets {
		l.t.Fatalf("%d packets at once; the limit is %d", count, maxPackets)
	}
	clear(l.arrivals[:8*count])
	packets := make(sentPackets, count)
	clear(packets) // faults its pages in
	return packets
}

// send sends each server's worth of packets back to back, as a game does.
// It returns when the last is due to have arrived.
func (l *link) send(packets sentPackets, rate int) {
	start := now()
	to := &unix.SockaddrInet4{Port: clientPort}
	for i := range packets {
		if i%serverSize == 0 {
			sleepUntil(start + time.Duration(i)*time.Second/time.Duration(rate))
		}
		p, round, begins := l.traffic.next()
		if begins {
			copy(l.payload, command(round)) // a server's packet too starts with its sequence
		}
		binary.NativeEndian.PutUint32(l.payload[numberAt:], uint32(i))
		to.Addr = p.addr().Addr().As4()
		packets[i] = sentPacket{to: p, at: now()}
		_ = unix.Sendto(l.sockets[p/serverSize], l.payload, 0, to) // it will be missed at the far end
	}
	sleepUntil(now() + longestDelay + 25*time.Millisecond)
}

// rate is how many were really sent in a second.
func (s sentPackets) rate() float64 {
	lastBurst := (len(s) - 1) / serverSize * serverSize
	return float64(lastBurst) / (s[lastBurst].at - s[0].at).Seconds()
}

// outcome is what became of packets.
type outcome struct {
	lost int
	// holdErrors are how far each hold was from its player's delay.
	holdErrors []time.Duration
}

func (o *outcome) add(l *link, packets sentPackets, delay func(player) time.Duration) {
	for i, packet := range packets {
		arrived := time.Duration(binary.NativeEndian.Uint64(l.arrivals[8*i:]))
		if arrived == 0 {
			o.lost++
			continue
		}
		o.holdErrors = append(o.holdErrors, (arrived - packet.at - delay(packet.to)).Abs())
	}
}

// holdError is a quantile, in milliseconds.
func (o *outcome) holdError(t rig.T, quantile float64) float64 {
	if len(o.holdErrors) == 0 {
		t.Fatal("no packet has arrived")
	}
	slices.Sort(o.holdErrors)
	return o.holdErrors[int(quantile*float64(len(o.holdErrors)-1))].Seconds() * 1000
}
