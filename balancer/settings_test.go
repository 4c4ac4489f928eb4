package balancer

import (
	"fmt"
	"testing"
	"time"
)

// forEachMix runs a test with LateAcks and FromTraffic each on and off, since neither may imply the other.
func forEachMix(t *testing.T, test func(*testing.T, Settings)) {
	t.Helper()
	for _, lateAcks := range []bool{false, true} {
		for _, fromTraffic := range []bool{false, true} {
			t.Run(fmt.Sprintf("LateAcks %t, FromTraffic %t", lateAcks, fromTraffic), func(t *testing.T) {
				test(t, Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, LateAcks: lateAcks, FromTraffic: fromTraffic})
			})
		}
	}
}

func TestOnlyAPlayerFromTrafficCanBeIdle(t *testing.T) {
	forEachMix(t, func(t *testing.T, s Settings) {
		quiet := timed(2, 90, "")
		quiet.Samples = quiet.Samples[:1]
		round := Round{Players: []Player{timed(0, 10, ""), timed(1, 40, ""), quiet}}
		for i := range round.Players {
			round.Players[i].Certain = round.Players[i].Samples[0].Most
		}
		want := "90, +80 equalized, +50 equalized, +0 slowest"
		if s.FromTraffic {
			want = "40, +30 equalized, +0 slowest, +0 idle"
		}
		wantPlan(t, repeat(New(s), 0, 12, round), want)
	})
}

func TestOnlyAPlayerFromTrafficIsNewInAnotherSlot(t *testing.T) {
	forEachMix(t, func(t *testing.T, s Settings) {
		b := New(s)
		repeat(b, 0, 12, Round{Players: []Player{timed(0, 10, "")}})
		moved := Player{Slot: 7, Addr: address(0)}
		remembered := repeat(b, 24*second, 1, Round{Players: []Player{moved}}).Decisions[0].Source != ""
		if remembered == s.FromTraffic {
			t.Errorf("remembered: %t", remembered)
		}
	})
}

func TestOnlyAPlayerFromTrafficHasNoPingToFallBackOn(t *testing.T) {
	forEachMix(t, func(t *testing.T, s Settings) {
		plan := repeat(New(s), 0, 3, Round{Players: []Player{player(0, 10), player(1, 80)}})
		if onPing := plan.Decisions[0].Source == Rcon; onPing == s.FromTraffic {
			t.Errorf("the plan is %+v", plan)
		}
	})
}

func TestOnlyLateAcksMakeTheBaseAFloor(t *testing.T) {
	forEachMix(t, func(t *testing.T, s Settings) {
		p := timed(0, 50, "")
		for i := range p.Samples {
			p.Samples[i].Least = 5 * ms
		}
		p.Samples[0].Most = 10 * ms
		want := 7500 * time.Microsecond
		if s.LateAcks {
			want = 10 * ms
		}
		if got := repeat(New(s), 0, 12, Round{Players: []Player{p}}).Decisions[0].Base; got != want {
			t.Errorf("the base is %s, want %s", got, want)
		}
	})
}

func TestOnlyLateAcksLookForAFullLink(t *testing.T) {
	forEachMix(t, func(t *testing.T, s Settings) {
		lossy := func(p *Player) { p.Resent = 1 }
		round := Round{Players: []Player{with(timed(0, 10, ""), lossy), with(timed(1, 40, ""), lossy)}}
		if congested := repeat(New(s), 0, 3, round).Congested; congested != s.LateAcks {
			t.Errorf("congested: %t", congested)
		}
	})
}
