package bench

import (
	"net/netip"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"evenping/loader"
	"evenping/test/internal/rig"
)

const (
	toPlayer   = "a packet to a player"
	fromPlayer = "an acknowledgement"
)

// programRig is the datapath with a crowd in its maps, and no network: packets come by test run.
type programRig struct {
	t               rig.T
	path            *loader.Datapath
	egress, ingress *ebpf.Program
	empty           *ebpf.Program
	players         int
}

func measureProgram(t rig.T, plan Plan) (figures []figure) {
	sizes := sizesOr(plan.Players, 32, 1000, 10_000, 50_000)
	for _, perfmon := range []bool{true, false} {
		var with32 float64
		for _, players := range sizes {
			of := subject{evenping, players}
			if !perfmon {
				of.name = "without CAP_PERFMON"
			}
			isolated(t, func(t rig.T) {
				s := newProgramRig(t, players, perfmon)
				out, in := s.playersPackets()
				figures = append(figures, of.figure(toPlayer, out, "ns"), of.figure(fromPlayer, in, "ns"))
				if players == 32 {
					with32 = out
				} else if players == 50_000 && with32 != 0 {
					growth := of.figure(toPlayer+", against 32 players", out/with32, "times")
					figures = append(figures, growth.atMost(1.5))
				}
				if players == slices.Max(sizes) {
					out, in = s.otherTraffic()
					figures = append(figures,
						of.figure("other traffic, outgoing", out, "ns").atMost(25),
						of.figure("other traffic, incoming", in, "ns").atMost(25))
				}
			})
		}
	}
	for _, players := range sizes {
		isolated(t, func(t rig.T) {
			of := subject{"one bare look-up", players}
			figures = append(figures, of.figure(toPlayer, bareLookUp(t, players), "ns"))
		})
	}
	return figures
}

// With no delay a packet takes every step but the hand-over to the hold. That costs
// the same at every size, and would only hide how the rest grows.
func newProgramRig(t rig.T, players int, perfmon bool) *programRig {
	box, _ := newBox(t)
	enter(t, box)
	s := &programRig{t: t, empty: emptyProgram(t), players: players}
	restore := func() {}
	if !perfmon {
		restore = dropPerfmon(t)
	}
	s.path = attach(t, box, loader.Auto, tableOf(players, func(player) time.Duration { return 0 }))
	restore()
	s.egress, s.ingress = attached(t)
	return s
}

// dropPerfmon takes from this thread what the programs need to read packets in place.
func dropPerfmon(t rig.T) (restore func()) {
	var all [2]unix.CapUserData
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	rig.Must(t, unix.Capget(header, &all[0]))
	fewer := all
	for _, capability := range []int{unix.CAP_PERFMON, unix.CAP_SYS_ADMIN} {
		fewer[capability/32].Effective &^= 1 << (capability % 32)
	}
	rig.Must(t, unix.Capset(header, &fewer[0]))
	return func() { rig.Must(t, unix.Capset(header, &all[0])) }
}

// otherTraffic repeats one packet, as a download would.
func (s *programRig) otherTraffic() (out, in float64) {
	local := netip.AddrPortFrom(boxAddr, 443)
	remote := netip.MustParseAddrPort("192.0.2.7:50000")
	cost := func(program *ebpf.Program, from, to netip.AddrPort) float64 {
		const repeat = 10_000
		frame := appendFrame(nil, from, to, make([]byte, 1200))
		costs := make([]float64, 201)
		for i := range costs {
			costs[i] = float64(testRun(s.t, program, frame, repeat) - testRun(s.t, s.empty, frame, repeat))
		}
		return median(costs)
	}
	return cost(s.egress, local, remote), cost(s.ingress, remote, local)
}

// playersPackets sends to one player after another, and has each packet acknowledged.
func (s *programRig) playersPackets() (out, in float64) {
	egress := newDriver(s.t, s.egress)
	ingress := newDriver(s.t, s.ingress)
	empty := newDriver(s.t, s.empty)
	down := newTraffic(s.players)
	up := newTraffic(s.players)
	var outs, ins []float64

	// An acknowledgement comes a round later, when its flow has left the cache again.
	for range s.players / batchSize {
		down.toPlayers(batchSize, egress)
		egress.run()
	}
	for range 10 {
		for range 100_000 / batchSize {
			down.toPlayers(batchSize, egress, empty)
			up.fromPlayers(batchSize, ingress)
			floor := empty.run()
			outs = append(outs, float64(egress.run()-floor))
			ins = append(ins, float64(ingress.run()-floor))
		}
		rig.Must(s.t, s.path.Maintain())
	}
	if timed := timedFlows(s.path, s.players); timed != s.players {
		s.t.Fatalf("only %d of %d flows were timed", timed, s.players)
	}
	warm := len(outs) / 5
	return median(outs[warm:]), median(ins[warm:])
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
