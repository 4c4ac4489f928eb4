package balancer

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

func player(slot int, rtt time.Duration) Player {
	ping := Ping{Valid: true, RTT: rtt * ms, Window: second, Step: 8 * ms, Limit: second}
	return Player{Slot: slot, Addr: address(slot), Ping: ping}
}

func with(p Player, change func(*Player)) Player {
	change(&p)
	return p
}

func describe(plan Plan) string {
	words := []string{fmt.Sprint(plan.Target.Milliseconds())}
	for _, d := range plan.Decisions {
		words = append(words, fmt.Sprintf("+%d %s", d.Added.Milliseconds(), d.Reason))
	}
	return strings.Join(words, ", ")
}

func wantPlan(t *testing.T, plan Plan, want string) {
	t.Helper()
	if got := describe(plan); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// repeat shows the same players to the balancer every 2 s, from the given time on.
func repeat(b *Balancer, from time.Duration, times int, round Round) (plan Plan) {
	for i := range times {
		round.Now = epoch.Add(from + time.Duration(i)*2*second)
		for j := range round.Players {
			round.Players[j].Ping.At = round.Now
		}
		plan = b.Step(round)
	}
	return plan
}

func TestTheRule(t *testing.T) {
	noPing := func(p *Player) { p.Ping.Valid = false }
	exempt := func(p *Player) { p.Exempt = true }
	spectator := func(p *Player) { p.Spectator = true }
	shares := func(p *Player) { p.Addr = address(0) }
	for name, c := range map[string]struct {
		players []Player
		want    string
	}{
		"nobody":        {nil, "0"},
		"a lone player": {[]Player{player(0, 40)}, "40, +0 slowest"},
		"the highest":   {[]Player{player(0, 10), player(1, 80)}, "80, +70 equalized, +0 slowest"},
		"near enough":   {[]Player{player(0, 78), player(1, 80)}, "80, +0 slowest, +0 slowest"},
		"at max_ping":   {[]Player{player(0, 60), player(1, 150)}, "150, +90 equalized, +0 slowest"},
		"above max_ping": {
			[]Player{player(0, 10), player(1, 40), player(2, 151)},
			"40, +30 equalized, +0 slowest, +0 above_max_ping",
		},
		"all above": {[]Player{player(0, 200), player(1, 300)}, "0, +0 above_max_ping, +0 above_max_ping"},
		"max_added": {[]Player{player(0, 10), player(1, 140)}, "140, +100 max_added, +0 slowest"},
		"no ping":   {[]Player{player(0, 10), with(player(1, 0), noPing)}, "10, +0 slowest, +0 measuring"},
		"exempt": {
			[]Player{with(player(0, 5), exempt), player(1, 20), player(2, 50), with(player(3, 90), exempt)},
			"50, +0 exempt, +30 equalized, +0 slowest, +0 exempt",
		},
		"a spectator": {
			[]Player{player(0, 20), player(1, 50), with(player(2, 90), spectator), with(player(3, 10), spectator)},
			"50, +30 equalized, +0 slowest, +0 spectator, +40 spectator",
		},
		"one address": {
			[]Player{player(0, 10), with(player(1, 50), shares), player(2, 80)},
			"80, +30 shared_address, +30 equalized, +0 slowest",
		},
		"one address, one of them too far": {
			[]Player{player(0, 10), with(player(1, 200), shares), player(2, 80)},
			"80, +0 shared_address, +0 above_max_ping, +0 slowest",
		},
	} {
		b := New(Settings{MaxPing: 150 * ms, MaxAdded: 100 * ms})
		if got := describe(repeat(b, 0, 2, Round{Players: c.players})); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEstimateOutlastsAMapChangeButNotACrash(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	repeat(b, 0, 2, Round{Players: []Player{player(0, 10), player(1, 80)}})
	loading := Round{Players: []Player{player(0, 10), {Slot: 1, Addr: address(1)}}}
	wantPlan(t, repeat(b, 4*second, 5, loading), "80, +70 equalized, +0 slowest")
	wantPlan(t, repeat(b, 14*second, 6, loading), "10, +0 slowest, +0 measuring")
}

func TestAPlayerWhoTurnsSpectatorHoldsTheTargetForAWhile(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	repeat(b, 0, 2, Round{Players: []Player{player(0, 10), player(1, 80)}})
	watching := Round{Players: []Player{player(0, 10), with(player(1, 80), func(p *Player) { p.Spectator = true })}}
	wantPlan(t, repeat(b, 4*second, 7, watching), "80, +70 equalized, +0 spectator")
	wantPlan(t, repeat(b, 18*second, 1, watching), "10, +0 slowest, +0 spectator")
}

func TestAFaultStopsRaisesButNotFalls(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	repeat(b, 0, 2, Round{Players: []Player{player(0, 10), player(1, 80)}})
	unheld := with(player(0, 10), func(p *Player) { p.Stamped = 70 * ms })
	slower := Round{Faulty: true, Players: []Player{unheld, player(1, 120)}}
	wantPlan(t, repeat(b, 4*second, 9, slower), "120, +70 not_applied, +0 slowest")
	faster := Round{Faulty: true, Players: []Player{unheld, player(1, 30)}}
	wantPlan(t, repeat(b, 22*second, 5, faster), "30, +20 not_applied, +0 slowest")
}

// timed is a player whose samples leave no doubt.
func timed(slot int, rtt time.Duration, team string) Player {
	samples := slices.Repeat([]Sample{{Least: rtt * ms, Most: rtt * ms, Ack: BareOfOne}}, 5)
	return Player{Slot: slot, Addr: address(slot), Team: team, Samples: samples}
}

func delays(plan Plan) string {
	var added []int64
	for _, d := range plan.Decisions {
		added = append(added, d.Added.Round(ms).Milliseconds())
	}
	return fmt.Sprint(plan.Target.Milliseconds(), added)
}

func TestThePolicies(t *testing.T) {
	ffa := []Player{timed(0, 10, ""), timed(1, 40, ""), timed(2, 70, ""), timed(3, 100, ""), timed(4, 200, "")}
	for name, c := range map[string]struct {
		settings Settings
		players  []Player
		want     string
	}{
		"highest":          {Settings{Policy: Highest}, ffa, "100 [90 60 30 0 0]"},
		"capped":           {Settings{Policy: Capped}, ffa, "150 [140 110 80 50 0]"},
		"capped, all near": {Settings{Policy: Capped}, ffa[:2], "40 [30 0]"},
		"fixed":            {Settings{Policy: Fixed, Target: 50 * ms}, ffa, "50 [40 10 0 0 0]"},
		"fixed, alone":     {Settings{Policy: Fixed, Target: 50 * ms}, ffa[:1], "50 [40]"},
		"fraction":         {Settings{Policy: Fraction, Fraction: 0.8}, ffa, "80 [70 40 10 0 0]"},
		"top3":             {Settings{Policy: Top3}, ffa, "70 [60 30 0 0 0]"},
		"top3 of two":      {Settings{Policy: Top3}, ffa[:2], "25 [15 0]"},
		"teams": {
			Settings{Policy: Teams},
			[]Player{
				timed(0, 10, "red"), timed(1, 20, "red"), timed(2, 40, "blue"), timed(3, 100, "blue"),
				timed(4, 5, ""), timed(5, 300, "red"),
			},
			"70 [60 50 0 0 0 0]",
		},
		"teams, the nearer with a slow player": {
			Settings{Policy: Teams},
			[]Player{timed(0, 10, "red"), timed(1, 90, "red"), timed(2, 60, "blue")}, "60 [20 0 0]",
		},
		"teams, only one": {Settings{Policy: Teams}, []Player{timed(0, 10, "red"), timed(1, 90, "red")}, "50 [0 0]"},
		"teams, none":     {Settings{Policy: Teams}, ffa[:2], "40 [30 0]"},
	} {
		c.settings.MaxPing = 150 * ms
		c.settings.MaxAdded = 150 * ms
		if got := delays(repeat(New(c.settings), 0, 3, Round{Players: c.players})); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheRamps(t *testing.T) {
	for want, settings := range map[string]Settings{
		"[0 64 64 64 64 64 64 64 64]": {Ramp: Immediate},
		"[0 20 40 60 64 64 64 64 64]": {Ramp: Linear, RampRate: 20 * ms},
		"[0 32 48 56 60 62 63 64 64]": {Ramp: Exponential, RampHalfLife: second},
	} {
		settings.MaxPing = 150 * ms
		settings.MaxAdded = 150 * ms
		b := New(settings)
		round := Round{Players: []Player{timed(0, 6, ""), timed(1, 70, "")}}
		var added []int64
		for i := range 9 {
			added = append(added, repeat(b, time.Duration(i)*second, 1, round).Decisions[0].Added.Milliseconds())
		}
		if got := fmt.Sprint(added); got != want {
			t.Errorf("%s: got %s, want %s", settings.Ramp, got, want)
		}
		b.Pause(true)
		if describe(repeat(b, 9*second, 1, round)) != "70, +0 paused, +0 paused" {
			t.Errorf("%s: a pause does not act at once", settings.Ramp)
		}
	}
}

func TestALockIsRefusedAboveMaxPingOrWithoutATarget(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	if b.Lock(0) == nil || b.Lock(151*ms) == nil || b.Lock(150*ms) != nil || b.Lock(0) != nil {
		t.Error("the wrong locks were refused")
	}
	if locked := b.Controls().Lock; locked != 150*ms {
		t.Errorf("the lock is at %s", locked)
	}
}

func anyDuration(leastMs, mostMs int) *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.IntRange(leastMs, mostMs), func(n int) time.Duration { return time.Duration(n) * ms })
}

func anySample(t *rapid.T) Sample {
	most := rapid.OneOf(anyDuration(0, 200), anyDuration(-2_000_000, 2_000_000)).Draw(t, "most")
	return Sample{
		Least: most - anyDuration(0, 1000).Draw(t, "width"),
		Most:  most,
		Moved: rapid.IntRange(0, 5).Draw(t, "moved") == 5,
		Ack:   Ack(rapid.IntRange(0, 2).Draw(t, "ack")),
	}
}

var rises = []Rise{{}, {AfterSpike: true}, {PerSecond: 5 * ms}, {FixedTimer: 100 * ms}}

func anyPlayer(t *rapid.T) Player {
	return Player{
		Addr:            address(rapid.IntRange(0, 3).Draw(t, "address")),
		Team:            rapid.SampledFrom([]string{"", "red", "blue"}).Draw(t, "team"),
		Stamped:         anyDuration(0, 1000).Draw(t, "stamped"),
		Samples:         rapid.SliceOfN(rapid.Custom(anySample), 0, 6).Draw(t, "samples"),
		Gap:             anyDuration(0, 200).Draw(t, "gap"),
		UpperBoundsOnly: rapid.Bool().Draw(t, "upper_bounds"),
		Rise:            rapid.SampledFrom(rises).Draw(t, "rise"),
		Handshake:       anyDuration(0, 400).Draw(t, "handshake"),
		Earlier:         exactly(anyDuration(0, 400).Draw(t, "earlier")),
		Certain:         anyDuration(0, 400).Draw(t, "certain"),
		Inherited:       rapid.OneOf(rapid.Just[time.Duration](0), anyDuration(0, 1000)).Draw(t, "inherited"),
		Ping: Ping{
			Valid:       true,
			RTT:         anyDuration(0, 998).Draw(t, "ping"),
			Window:      anyDuration(0, 3000).Draw(t, "window"),
			Step:        50 * ms,
			Limit:       second,
			WholeFrames: rapid.Bool().Draw(t, "whole_frames"),
		},
	}
}

func anySettings(t *rapid.T) Settings {
	return Settings{
		MaxPing:      anyDuration(1, 300).Draw(t, "max_ping"),
		MaxAdded:     anyDuration(1, 300).Draw(t, "max_added"),
		Source:       rapid.SampledFrom([]Source{Auto, Rcon, Wire, ICMP}).Draw(t, "source"),
		LateAcks:     rapid.IntRange(0, 3).Draw(t, "late_acks") == 3,
		FromTraffic:  rapid.IntRange(0, 3).Draw(t, "from_traffic") == 3,
		Policy:       rapid.SampledFrom([]Policy{Highest, Capped, Fixed, Fraction, Top3, Teams}).Draw(t, "policy"),
		Target:       anyDuration(1, 400).Draw(t, "target"),
		Fraction:     0.9,
		Ramp:         rapid.SampledFrom([]Ramp{Immediate, Linear, Exponential}).Draw(t, "ramp"),
		RampRate:     30 * ms,
		RampHalfLife: second,
	}
}

func TestTheCapsHoldForAnySamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anySettings(t)
		b := New(s)
		var now time.Duration
		for range rapid.IntRange(1, 15).Draw(t, "rosters") {
			round := Round{
				Faulty:  rapid.IntRange(0, 9).Draw(t, "faulty") == 9,
				Players: rapid.SliceOfN(rapid.Custom(anyPlayer), 0, 5).Draw(t, "players"),
			}
			for i := range round.Players {
				round.Players[i].Slot = i
			}
			if rapid.IntRange(0, 9).Draw(t, "lock") == 9 {
				_ = b.Lock(anyDuration(0, 400).Draw(t, "at")) // a refusal is as good
			}
			for range rapid.IntRange(1, 12).Draw(t, "rounds") {
				now += second
				plan := repeat(b, now, 1, round)
				for _, d := range plan.Decisions {
					tooHigh := max(plan.Target, plan.Newcomers, d.Target) > s.MaxPing
					tooLong := max(plan.Newcomers, d.Added, d.Added+d.Move.Shift) > s.MaxAdded || d.Move.For >= second
					if tooHigh || tooLong || d.Added < 0 || d.Base < 0 {
						t.Fatalf("%+v breaks %+v", plan, s)
					}
				}
			}
		}
	})
}

// Most servers of a fleet are empty, and garbage from their rounds would be most of the agent's work.
func TestARoundWithoutPlayersAllocatesNothing(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
	now := time.Now()
	allocations := testing.AllocsPerRun(10, func() {
		now = now.Add(time.Second)
		b.Step(Round{Now: now})
	})
	if allocations != 0 {
		t.Errorf("a round makes %g allocations", allocations)
	}
}
