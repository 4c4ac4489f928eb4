package replay

import (
	"testing"
	"time"

	"evenping/loader/internal/rules"
)

func TestOnlyARiseOfARuleThatStepsUpSkipsTheRamp(t *testing.T) {
	stepTo := func(delay time.Duration) func(*script) {
		return func(s *script) { s.setDelays(rules.Delay{Added: delay, StepUp: true}) }
	}
	for name, c := range map[string]struct {
		change func(*script)
		want   []time.Duration // in milliseconds, of packets 40 ms apart, after a delay of 20
	}{
		"a ramp up":     {func(s *script) { s.setDelays(rules.Delay{Added: 33 * ms}) }, []time.Duration{25, 30, 33}},
		"a step up":     {stepTo(120 * ms), []time.Duration{120, 120}},
		"a fall":        {stepTo(8 * ms), []time.Duration{15, 10, 8}},
		"a lag":         {func(s *script) { stepTo(20 * ms)(s); s.setLag(50 * ms) }, []time.Duration{70, 70}},
		"a new agent":   {func(s *script) { stepTo(20 * ms)(s); s.restart(); s.setLag(50 * ms) }, []time.Duration{70}},
		"with no lease": {func(s *script) { stepTo(120 * ms)(s); s.leaseUntil(0) }, []time.Duration{15, 10}},
		"up to a limit": {func(s *script) {
			s.setLag(90 * ms)
			s.setDelays(rules.Delay{Added: 20 * ms, StepUp: true, Limited: true, Limit: 60 * ms})
		}, []time.Duration{60, 60}},
		"no longer": {func(s *script) {
			stepTo(60 * ms)(s)
			s.setDelays(rules.Delay{Added: 60 * ms})
		}, []time.Duration{25, 30}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, "sampled")
			s.setDelays(rules.Delay{Added: 20 * ms})
			s.wantHold(0, gamePacket, 20*ms)
			c.change(s)
			for i, want := range c.want {
				s.wantHold(time.Duration(i+1)*40*ms, gamePacket, want*ms)
			}
		})
	}
}

func TestTCPTakesNoStep(t *testing.T) {
	s := newScript(t, "tcp")
	s.setDelays(rules.Delay{})
	s.send(0, segment(0, 0, 100))
	s.setDelays(rules.Delay{Added: 100 * ms, StepUp: true})
	s.wantHold(40*ms, segment(100, 0, 100), ms/2)
}

func TestANewcomerComesDownFromTheWholeTargetInEightTimesTheDifference(t *testing.T) {
	s := newTargetScript(t, "sampled")
	s.wantHold(0, gamePacket, target)
	s.setDelays(rules.Delay{Added: target - 60*ms, StepUp: true})
	s.wantHold(240*ms, gamePacket, target-30*ms)
	s.wantHold(480*ms, gamePacket, target-60*ms)
	s.wantHold(second, gamePacket, target-60*ms)
}
