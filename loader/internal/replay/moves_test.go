package replay

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"evenping/bpf"
	"evenping/bpf/bpftest"
	"evenping/loader/internal/rules"
)

func TestAMoveShiftsItsPacketsOnceAndReordersNone(t *testing.T) {
	for name, c := range map[string]struct {
		delay time.Duration
		move  rules.Move
		want  []time.Duration // in milliseconds, of packets 20 ms apart
	}{
		"later":                   {30 * ms, rules.Move{Shift: 7 * ms}, []time.Duration{37, 30, 30}},
		"earlier":                 {30 * ms, rules.Move{Shift: -7 * ms}, []time.Duration{23, 30, 30}},
		"without a delay":         {0, rules.Move{Shift: 7 * ms}, []time.Duration{7, 0, 0}},
		"for a while":             {30 * ms, rules.Move{Shift: 7 * ms, For: 50 * ms}, []time.Duration{37, 37, 37, 30}},
		"past the next packet":    {30 * ms, rules.Move{Shift: 50 * ms}, []time.Duration{80, 60, 40, 30}},
		"before the packet ahead": {50 * ms, rules.Move{Shift: -40 * ms}, []time.Duration{30, 50}},
		"below no hold":           {5 * ms, rules.Move{Shift: -40 * ms}, []time.Duration{0, 5}},
		"past a second":           {990 * ms, rules.Move{Shift: 15 * ms}, []time.Duration{1000, 990}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, "netchan")
			s.setDelays(rules.Delay{Added: c.delay})
			s.wantHold(0, numbered(1), c.delay)
			s.setDelays(rules.Delay{Added: c.delay, Move: c.move})
			for i, want := range c.want {
				s.wantHold(time.Duration(i+1)*20*ms, numbered(i+2), want*ms)
				if stamped := s.flow().Stamped; stamped != c.delay {
					t.Errorf("the flow's delay has become %s", stamped)
				}
			}
		})
	}
}

// newMoveScript has a flow without a delay, whose packet 1 has been acknowledged by 10 ms.
func newMoveScript(t *testing.T, move rules.Move) *script {
	t.Helper()
	s := newScript(t, "netchan")
	s.setDelays(rules.Delay{})
	s.send(0, numbered(1))
	s.acknowledge(10*ms, 1)
	s.setDelays(rules.Delay{Move: move})
	return s
}

func TestAnOrderWaitsForANumberedPacketUntilTheNextSetDelays(t *testing.T) {
	move := rules.Move{Shift: 5 * ms}
	for name, c := range map[string]struct {
		then func(*script)
		want time.Duration
	}{
		"nothing":             {func(*script) {}, 5 * ms},
		"other rules change":  {func(s *script) { s.setLag(0) }, 5 * ms},
		"it is cancelled":     {func(s *script) { s.setDelays(rules.Delay{}) }, 0},
		"it is replaced":      {func(s *script) { s.setDelays(rules.Delay{Move: rules.Move{Shift: 9 * ms}}) }, 9 * ms},
		"the lease ends":      {func(s *script) { s.leaseUntil(30 * ms) }, 0},
		"a new agent cancels": {func(s *script) { s.restart(); s.setDelays(rules.Delay{}) }, 0},
		"the player has left": {func(s *script) { s.setDelays() }, 0},
		"it is ordered again": {func(s *script) { s.setDelays(rules.Delay{Move: move}) }, 5 * ms},
		"it is listed twice":  {func(s *script) { s.setDelays(rules.Delay{}, rules.Delay{Move: move}) }, 5 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMoveScript(t, move)
			s.wantHold(20*ms, queryAnswer, 0)
			c.then(s)
			s.wantHold(40*ms, numbered(2), c.want)
			s.wantHold(60*ms, numbered(3), 0)
		})
	}
}

func TestAnOrderIsTakenOnlyOnce(t *testing.T) {
	s := newScript(t, "netchan")
	anyPort := netip.AddrPortFrom(s.client.Addr(), 0)
	s.setDelays(rules.Delay{Client: anyPort})
	s.send(0, numbered(1))

	order := rules.Delay{Client: anyPort, Move: rules.Move{Shift: 5 * ms}}
	s.setDelays(order)
	s.wantHold(20*ms, numbered(2), 5*ms)
	s.setDelays(order)
	s.wantHold(40*ms, numbered(3), 5*ms)

	// A new agent has a new map of moves.
	bpftest.Must(t, s.maps[bpf.CMapMoves].Delete(s.flow().Key()))
	s.restart()
	s.setLag(0)
	s.wantHold(60*ms, numbered(4), 0)

	s.usePort(1)
	s.wantHold(80*ms, numbered(1), 0)
	s.wantHold(100*ms, numbered(2), 0)
}

func TestAMoveThatHasStartedRunsOutOrEndsWithTheLease(t *testing.T) {
	s := newMoveScript(t, rules.Move{Shift: 5 * ms, For: 50 * ms})
	s.wantHold(20*ms, numbered(2), 5*ms)
	s.setDelays(rules.Delay{})
	s.wantHold(40*ms, queryAnswer, 5*ms)
	s.setDelays(rules.Delay{Move: rules.Move{Shift: 9 * ms, For: second}})
	s.wantHold(60*ms, numbered(3), 5*ms)
	s.wantHold(80*ms, numbered(4), 9*ms)
	s.leaseUntil(90 * ms)
	s.wantHold(100*ms, numbered(5), 0)
}

func TestAMovedPacketIsTimedFromItsTrueDeparture(t *testing.T) {
	s := newMoveScript(t, rules.Move{Shift: 5 * ms})
	s.send(20*ms, numbered(2))
	s.acknowledge(30*ms, 1)
	s.acknowledge(38*ms, 2)
	s.send(40*ms, numbered(3))
	s.acknowledge(54*ms, 3)
	s.wantSamples(sample{Least: -2 * ms, Most: 14 * ms}, sample{Least: 5 * ms, Most: 13 * ms, Moved: true})
	s.wantSamples()

	var flow bpf.CFlow
	bpftest.Must(t, s.maps[bpf.CMapFlows].Lookup(s.flow().Key(), &flow))
	if uint32(flow.CachedDelay) != 0 {
		t.Errorf("the flow's packets still look their rules up: %#x", flow.CachedDelay)
	}
}

func TestAMovedPacketThatSlipsStillHasASample(t *testing.T) {
	s := newMoveScript(t, rules.Move{Shift: 15 * ms})
	s.send(20*ms, numbered(2))
	s.send(40*ms, numbered(3))
	s.acknowledge(42*ms, 1)
	s.send(60*ms, numbered(4))
	s.acknowledge(72*ms, 4)
	s.wantSamples(
		sample{Least: -18 * ms, Most: 12 * ms, Skipped: 1},
		sample{Least: 7 * ms, Most: 37 * ms, Moved: true})
}

func TestAMovesSamplesAreIntersectedAndOutlastTheRing(t *testing.T) {
	s := newMoveScript(t, rules.Move{Shift: 2 * ms, For: 50 * ms})
	// The times after a packet is sent at which the client does not have it yet, and has it.
	answers := [][2]time.Duration{{5 * ms, 15 * ms}, {9 * ms, 18 * ms}, {4 * ms, 13 * ms}}
	for i := range 60 {
		at := time.Duration(i+1) * 20 * ms
		s.send(at, numbered(i+2))
		s.acknowledge(at+answers[i%3][0], uint32(i+1))
		s.acknowledge(at+answers[i%3][1], uint32(i+2))
	}
	samples := s.samples()
	want := sample{Least: 7 * ms, Most: 11 * ms, Moved: true}
	if i := slices.IndexFunc(samples, func(s sample) bool { return s.Moved }); i != 32 || samples[i] != want {
		t.Errorf("got %v, want a full ring and %v", samples, want)
	}
}

func TestTwoMovesBetweenSweepsEachHaveASample(t *testing.T) {
	s := newMoveScript(t, rules.Move{Shift: 5 * ms})
	s.send(20*ms, numbered(2))
	s.acknowledge(35*ms, 2)
	s.setDelays(rules.Delay{Move: rules.Move{Shift: ms, For: 30 * ms}})
	// These two contradict each other.
	s.send(40*ms, numbered(3))
	s.acknowledge(45*ms, 3)
	s.send(60*ms, numbered(4))
	s.acknowledge(70*ms, 3)
	s.acknowledge(75*ms, 4)
	s.wantSamples(sample{Least: -15 * ms, Most: 10 * ms, Moved: true}, sample{Least: 9 * ms, Most: 4 * ms, Moved: true})
}

func TestOnTCPOnlyTheNewestCoveredSegmentGivesAMovedSample(t *testing.T) {
	s := newScript(t, "tcp")
	s.setDelays(rules.Delay{})
	s.send(0, segment(0, 0, 100))
	s.receive(10*ms, segment(0, 100, 0))
	s.samples()

	order := rules.Delay{Move: rules.Move{Shift: 5 * ms}}
	s.setDelays(order)
	s.wantHold(15*ms, segment(100, 0, 0), 0)
	s.wantHold(20*ms, segment(100, 0, 100), 5*ms)
	s.receive(35*ms, segment(0, 200, 0))
	s.wantSamples(sample{Least: -15 * ms, Most: 10 * ms, Moved: true})

	s.setDelays(order)
	s.wantHold(40*ms, segment(200, 0, 100), 5*ms)
	s.wantHold(60*ms, segment(300, 0, 100), 0)
	s.receive(70*ms, segment(0, 400, 0))
	s.wantSamples(sample{Least: -25 * ms, Most: 10 * ms})
}

func TestInASampledGameAMoveStartsWithTheSelectedPacket(t *testing.T) {
	s := newScript(t, "sampled")
	s.setDelays(rules.Delay{})
	s.send(0, []byte{0})
	s.setDelays(rules.Delay{Move: rules.Move{Shift: 5 * ms, From: rules.Selector{Offset: 2, Mask: 0xc0, Value: 0xc0}}})
	s.wantHold(10*ms, queryAnswer, 0)
	s.wantHold(20*ms, []byte{0xc0, 0xc0}, 0)
	s.wantHold(30*ms, []byte{0xc0, 0xc0, 0x80, 0xc0}, 0)
	s.wantHold(40*ms, []byte{0, 0, 0xc1}, 5*ms)
	s.wantHold(50*ms, []byte{0, 0, 0xc1}, 0)

	var moved []time.Duration
	for _, head := range s.heads() {
		if head.Moved != 0 {
			moved = append(moved, time.Duration(head.TimeNs)-s.start)
		}
	}
	if !slices.Equal(moved, []time.Duration{45 * ms}) {
		t.Errorf("the moved heads leave at %v", moved)
	}
}

func TestALimitCapsTheDelayAndTheLagButNoMove(t *testing.T) {
	s := newScript(t, "netchan")
	s.setLag(40 * ms)
	limited := rules.Delay{Added: 10 * ms, Limited: true, Limit: 25 * ms}
	s.setDelays(rules.Delay{Added: 20 * ms}, limited)
	s.wantHold(0, numbered(1), 25*ms)
	if lag := s.rules.Lag(s.flow().Key()); lag != 40*ms {
		t.Errorf("the flow's lag is %s", lag)
	}

	s.restart()
	s.setLag(40 * ms)
	s.wantHold(second, numbered(2), 25*ms)
	limited.Move.Shift = 5 * ms
	s.setDelays(limited)
	s.wantHold(2*second, numbered(3), 30*ms)
	s.setDelays(rules.Delay{Added: 10 * ms, Limited: true})
	s.wantHold(3*second, numbered(4), 0)
	s.setDelays(rules.Delay{Added: 10 * ms})
	s.wantHold(3*second+80*ms, numbered(5), 10*ms)
	s.wantHold(4*second, numbered(6), 50*ms)
}
