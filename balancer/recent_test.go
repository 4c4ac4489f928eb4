package balancer

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

func TestRecentFollowsALineLongBeforeTheBaseDoes(t *testing.T) {
	b := New(Settings{Policy: Highest, Source: Wire, MaxPing: 150 * time.Millisecond, MaxAdded: 150 * time.Millisecond})
	now := time.Unix(1000, 0)
	step := func(rounds, samples int, rtt time.Duration) (plan Plan) {
		for range rounds {
			now = now.Add(time.Second)
			sample := Sample{Least: rtt - time.Millisecond, Most: rtt + time.Millisecond}
			player := Player{Addr: netip.MustParseAddrPort("192.0.2.1:1"), Samples: slices.Repeat([]Sample{sample}, samples)}
			plan = b.Step(Round{Now: now, Players: []Player{player}})
		}
		return plan
	}
	const (
		usual = 70 * time.Millisecond
		slow  = 110 * time.Millisecond
	)
	for _, stage := range []struct {
		rounds    int
		rtt, base time.Duration
	}{{10, usual, usual}, {2, slow, usual}, {16, slow, slow}, {2, usual, slow}} {
		base := step(stage.rounds, 20, stage.rtt).Decisions[0].Base
		if recent, ok := b.Recent(0); !ok || (recent-stage.rtt).Abs() > time.Millisecond || base != stage.base {
			t.Errorf("%+v: the base is %s, and Recent gives %s, %t", stage, base, recent, ok)
		}
	}
	step(1, 0, usual)
	if _, ok := b.Recent(0); ok {
		t.Error("a round without samples has a recent round trip")
	}
}

func TestRecentClaimsNoMoreThanWideReadingsProve(t *testing.T) {
	const base = 70 * time.Millisecond
	for _, c := range []struct{ least, most, want time.Duration }{
		{71 * time.Millisecond, 121 * time.Millisecond, 71 * time.Millisecond},
		{19 * time.Millisecond, 69 * time.Millisecond, 69 * time.Millisecond},
		{90 * time.Millisecond, 140 * time.Millisecond, 90 * time.Millisecond},
	} {
		b := New(Settings{Policy: Highest, Source: Wire, MaxPing: 150 * time.Millisecond, MaxAdded: 150 * time.Millisecond})
		for round := range 13 {
			sample := Sample{Least: base, Most: base}
			if round >= 10 {
				sample = Sample{Least: c.least, Most: c.most}
			}
			player := Player{Addr: netip.MustParseAddrPort("192.0.2.1:1"), Samples: slices.Repeat([]Sample{sample}, 20)}
			b.Step(Round{Now: time.Unix(int64(1000+round), 0), Players: []Player{player}})
		}
		if recent, _ := b.Recent(0); recent != c.want {
			t.Errorf("readings of %s to %s: Recent gives %s, want %s", c.least, c.most, recent, c.want)
		}
	}
}
