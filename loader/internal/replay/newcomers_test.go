package replay

import (
	"testing"
	"time"

	"evenping/bpf"
	"evenping/bpf/bpftest"
	"evenping/loader/internal/rules"
)

const (
	target        = 70 * ms
	newcomerQuota = int(bpf.CLimitNEWCOMER_QUOTA)
)

// Of a sampled game.
var (
	gamePackets = rules.Selector{Mask: 0xe0, Value: 0x80}
	gamePacket  = []byte{0x84, 0, 0, 0}
	otherPacket = []byte{0x1c, 0, 0, 0}
)

func newTargetScript(t *testing.T, format string) *script {
	t.Helper()
	s := newScript(t, format)
	bpftest.Must(t, s.rules.SetNewcomers(s.game, rules.Newcomers{Target: target, Game: gamePackets}))
	return s
}

// shakeHands has the client answer an undelayed packet after the round trip.
func (s *script) shakeHands(at, roundTrip time.Duration) {
	s.t.Helper()
	s.wantHold(at, queryAnswer, 0)
	s.receive(at+roundTrip, queryAnswer)
}

func TestANewcomerGetsTheTargetLessTheLastHandshake(t *testing.T) {
	for name, c := range map[string]struct {
		before          func(*script)
		handshake, hold time.Duration
	}{
		"one exchange":         {func(s *script) { s.shakeHands(0, 30*ms) }, 30 * ms, 40 * ms},
		"two":                  {func(s *script) { s.shakeHands(0, 10*ms); s.shakeHands(10*ms, 25*ms) }, 25 * ms, 45 * ms},
		"one unanswered":       {func(s *script) { s.shakeHands(0, 30*ms); s.send(30*ms, queryAnswer) }, 30 * ms, 40 * ms},
		"two answers in a row": {func(s *script) { s.send(0, queryAnswer); s.shakeHands(20*ms, 10*ms) }, 30 * ms, 40 * ms},
		"further packets":      {func(s *script) { s.shakeHands(0, 30*ms); s.acknowledge(50*ms, 0) }, 30 * ms, 40 * ms},
		"a player in mid-game": {func(s *script) { s.send(0, queryAnswer); s.acknowledge(5*ms, 7) }, 0, 0},
		"above the target":     {func(s *script) { s.shakeHands(0, 90*ms) }, 90 * ms, 0},
		"long ago":             {func(s *script) { s.shakeHands(-20*second, 30*ms) }, 0, 0},
		"only the client":      {func(s *script) { s.receive(0, queryAnswer) }, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTargetScript(t, "netchan")
			c.before(s)
			if s.flow() != nil {
				t.Error("there is a flow before the first game packet")
			}
			s.wantHold(100*ms, numbered(1), c.hold)
			if f := s.flow(); f.Handshake != c.handshake || f.Certain != 0 {
				t.Errorf("the flow has a handshake of %s, and %s as certain", f.Handshake, f.Certain)
			}
		})
	}
}

func TestAClientThatLoadsDuringTheHandshakeIsTimedByItsNextAnswer(t *testing.T) {
	t.Run("an acknowledgement", func(t *testing.T) {
		s := newTargetScript(t, "netchan")
		s.shakeHands(0, 500*ms)
		s.wantHold(600*ms, numbered(1), 0)
		s.acknowledge(605*ms, 1) // the first only starts the count
		s.wantHold(610*ms, numbered(2), 0)
		s.acknowledge(640*ms, 2)
		s.wantHold(2*second, numbered(3), target-30*ms)
		s.acknowledge(2*second+400*ms, 3)
		s.wantHold(3*second, numbered(4), target-30*ms)
	})
	t.Run("a receipt", func(t *testing.T) {
		part := []byte{0, 0x09, 0, 10, 0, 0, 0, 0, 0x19, 2}
		receipt := []byte{0, 0x02, 0, 8, 0, 0, 0, 0}
		s := newTargetScript(t, "darkplaces")
		s.shakeHands(0, 500*ms)
		s.wantHold(600*ms, part, 0)
		s.wantHold(620*ms, part, 0) // sent again
		s.receive(630*ms, receipt)
		s.wantHold(2*second, part, target-30*ms)
		s.receive(2*second+10*ms, receipt) // before the packet has left
		s.wantHold(3*second, part, target-30*ms)
	})
}

func TestANewcomersDelayRampsDownAfterTenSeconds(t *testing.T) {
	s := newTargetScript(t, "sampled")
	s.wantHold(0, gamePacket, target)
	s.wantHold(10*second-40*ms, otherPacket, target)
	s.wantHold(10*second+40*ms, gamePacket, target-10*ms)
	s.wantHold(11*second, gamePacket, 0)
}

func TestANewcomerGoesOnToTheirOwnDelayWithoutADip(t *testing.T) {
	s := newTargetScript(t, "netchan")
	s.start -= time.Minute // so their rule is young
	s.shakeHands(0, 30*ms)
	s.wantHold(40*ms, numbered(1), 40*ms)
	s.setDelays(rules.Delay{Added: 48 * ms})
	s.wantHold(80*ms, numbered(2), 45*ms)
	s.wantHold(120*ms, numbered(3), 48*ms)

	// Once they have left, they are no newcomer again.
	s.setDelays()
	s.wantHold(second, numbered(4), 0)
}

func TestNobodyInMidGameIsANewcomer(t *testing.T) {
	t.Run("a flow that is older than the target", func(t *testing.T) {
		s := newScript(t, "netchan")
		bpftest.Must(t, s.rules.SetNewcomers(s.game, rules.Newcomers{Learn: true}))
		s.shakeHands(0, 30*ms)
		s.send(40*ms, numbered(1))
		bpftest.Must(t, s.rules.SetNewcomers(s.game, rules.Newcomers{Learn: true, Target: target}))
		s.setLag(0)
		s.wantHold(second, numbered(2), 0)
	})
	t.Run("a sampled client that matches late", func(t *testing.T) {
		s := newTargetScript(t, "sampled")
		for at := range time.Duration(5) {
			s.wantHold(at*second, otherPacket, 0)
		}
		s.wantHold(5*second, gamePacket, 0)
		s.wantHold(6*second, gamePacket, 0)
	})
	t.Run("an opaque game", func(t *testing.T) {
		s := newTargetScript(t, "")
		s.shakeHands(0, 30*ms)
		s.wantHold(40*ms, gamePacket, 0)
		if s.flow() != nil {
			t.Error("it has learned a flow")
		}
	})
}

func TestASampledNewcomerIsHeldAndCopiedFromTheFirstGamePacket(t *testing.T) {
	s := newTargetScript(t, "sampled")
	s.wantHold(0, queryAnswer, 0)
	s.wantHold(10*ms, otherPacket, 0)
	s.receive(20*ms, otherPacket)
	if s.flow() != nil {
		t.Error("there is a flow before the first game packet")
	}
	s.wantHold(30*ms, gamePacket, target)
	s.receive(110*ms, otherPacket)
	if heads := s.heads(); len(heads) != 2 || heads[0].FromClient != 0 || heads[1].FromClient != 1 {
		t.Errorf("got the heads %v, want the last two", heads)
	}
}

func TestForgedRequestsLeaveRoomForPlayers(t *testing.T) {
	s := newTargetScript(t, "sampled")
	for port := 1; port <= newcomerQuota; port++ {
		s.usePort(port)
		for range 20 {
			s.wantHold(0, gamePacket, target)
		}
	}
	s.usePort(1000)
	s.wantHold(0, gamePacket, 0)
	if s.flow() != nil {
		t.Error("a flow beyond the quota was learned")
	}

	// The first becomes a player, which makes room for one more newcomer.
	s.usePort(1)
	s.setDelays(rules.Delay{Added: target}, rules.Delay{Client: clientAddr, Added: 20 * ms})
	s.wantHold(ms, gamePacket, target)
	s.usePort(1001)
	s.wantHold(ms, gamePacket, target)
	s.usePort(1002)
	s.wantHold(ms, gamePacket, 0)
	s.client = clientAddr
	s.wantHold(ms, gamePacket, 20*ms)

	// The newcomers have filled their half of the ring, and only the two players' heads came after that.
	heads := s.heads()
	last := heads[len(heads)-2:]
	if len(heads) > 3000 || last[0].Key.ClientPort != 1 || last[1].Key.ClientPort != clientAddr.Port() {
		t.Errorf("%d heads were copied, and the last are %v", len(heads), last)
	}
}

func TestATargetWhoseLeaseHasExpiredDoesNotComeBack(t *testing.T) {
	s := newTargetScript(t, "sampled")
	s.restart()
	s.wantHold(0, gamePacket, target)

	s.leaseUntil(-2 * time.Minute)
	s.restart()
	s.leaseUntil(time.Hour)
	s.usePort(1)
	s.wantHold(0, gamePacket, 0)
}
