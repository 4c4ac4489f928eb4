package balancer

import (
	"fmt"
	"math"
	"testing"
	"time"
)

var allPolicies = []Policy{"", Highest, Capped, Fixed, Fraction, Top3, Teams}

func withPolicy(policy Policy) *Balancer {
	return New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, Policy: policy, Target: 120 * ms, Fraction: 0.5})
}

// twoTeams have means of 15 and 70 ms. Under Teams, red's target is 70 ms and blue's 40.
func twoTeams() []Player {
	return []Player{timed(0, 10, "red"), timed(1, 20, "red"), timed(2, 40, "blue"), timed(3, 100, "blue")}
}

func noTeams() []Player {
	return []Player{timed(0, 10, ""), timed(1, 20, ""), timed(2, 40, ""), timed(3, 100, "")}
}

// lockedUnder returns the controls of a match that was locked where its target stood.
func lockedUnder(t *testing.T, policy Policy, players []Player) Controls {
	t.Helper()
	b := withPolicy(policy)
	repeat(b, 0, 3, Round{Players: players})
	if err := b.Lock(0); err != nil {
		t.Fatal(err)
	}
	return b.Controls()
}

// restored returns a Balancer after a reload or a restart.
func restored(t *testing.T, policy Policy, controls Controls) *Balancer {
	t.Helper()
	b := withPolicy(policy)
	if err := b.Restore(controls); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestATeamLockBecomesAPlainLockUnderAnotherPolicy(t *testing.T) {
	for _, policy := range allPolicies {
		if policy == Teams {
			continue
		}
		t.Run(string(policy), func(t *testing.T) {
			for _, players := range [][]Player{noTeams(), twoTeams()} {
				b := restored(t, policy, lockedUnder(t, Teams, twoTeams()))
				plan := repeat(b, 0, 3, Round{Players: players})
				wantPlan(t, plan, "70, +60 equalized, +50 equalized, +30 equalized, +0 above_target")
				if c := b.Controls(); c.Lock != 70*ms || c.TeamLocks != nil {
					t.Errorf("the controls to be saved are %+v", c)
				}
			}
		})
	}
}

func TestAPlainLockHoldsUnderEveryPolicy(t *testing.T) {
	for _, policy := range allPolicies {
		t.Run(string(policy), func(t *testing.T) {
			for _, players := range [][]Player{noTeams(), twoTeams()} {
				b := restored(t, policy, lockedUnder(t, Highest, noTeams()))
				plan := repeat(b, 0, 3, Round{Players: players})
				wantPlan(t, plan, "100, +90 equalized, +80 equalized, +60 equalized, +0 slowest")
			}
		})
	}
}

func TestATeamLockKeepsEqualizingWhenTheTeamsChange(t *testing.T) {
	for name, test := range map[string]struct {
		players []Player
		want    string
	}{
		"the same teams": {twoTeams(), "70, +60 equalized, +50 equalized, +0 slowest, +0 slowest"},
		"a new team":     {[]Player{timed(0, 10, "green"), timed(1, 30, "blue")}, "70, +60 equalized, +10 equalized"},
		"other names":    {[]Player{timed(0, 10, "axis"), timed(1, 30, "allies")}, "70, +60 equalized, +40 equalized"},
		"no teams":       {noTeams(), "70, +60 equalized, +50 equalized, +30 equalized, +0 above_target"},
		"one without":    {[]Player{timed(0, 10, "red"), timed(1, 30, "")}, "70, +60 equalized, +0 no_team"},
	} {
		t.Run(name, func(t *testing.T) {
			b := restored(t, Teams, lockedUnder(t, Teams, twoTeams()))
			wantPlan(t, repeat(b, 0, 3, Round{Players: test.players}), test.want)
		})
	}
}

func TestRestoreKeepsWhatTheSettingsAllow(t *testing.T) {
	red := func(target time.Duration) map[string]time.Duration { return map[string]time.Duration{"red": target} }
	for name, test := range map[string]struct {
		policy      Policy
		saved, want Controls
		refused     bool
	}{
		"a team lock": {
			policy: Teams,
			saved:  Controls{Paused: true, Lock: 70 * ms, TeamLocks: red(40 * ms)},
			want:   Controls{Paused: true, Lock: 70 * ms, TeamLocks: red(40 * ms)},
		},
		"a lock above max_ping": {
			saved:   Controls{Paused: true, Lock: 151 * ms},
			want:    Controls{Paused: true},
			refused: true,
		},
		"a team's above max_ping": {
			policy:  Teams,
			saved:   Controls{Lock: 70 * ms, TeamLocks: red(151 * ms)},
			refused: true,
		},
		"the same, where it is not used": {
			saved: Controls{Lock: 70 * ms, TeamLocks: red(151 * ms)},
			want:  Controls{Lock: 70 * ms},
		},
		"teams' targets without a lock": {policy: Teams, saved: Controls{TeamLocks: red(40 * ms)}},
	} {
		b := withPolicy(test.policy)
		err := b.Restore(test.saved)
		if got := b.Controls(); fmt.Sprint(got) != fmt.Sprint(test.want) || (err != nil) != test.refused {
			t.Errorf("%s: got %+v and the error %v", name, got, err)
		}
	}
}

func TestARefusedTargetIsToldTruly(t *testing.T) {
	for target, want := range map[time.Duration]string{
		151 * ms:      "a target of 151ms is above max_ping, which is 150ms",
		math.MaxInt64: "the target is far above max_ping, which is 150ms",
		-5 * ms:       "a target cannot be negative",
		math.MinInt64: "a target cannot be negative",
	} {
		b := withPolicy(Highest)
		for _, err := range []error{b.CheckLock(target), b.Lock(target), b.Restore(Controls{Lock: target})} {
			if fmt.Sprint(err) != want {
				t.Errorf("got %q, want %q", err, want)
			}
		}
	}
}

func TestALockRightAfterAnUnlockTakesThePolicysTarget(t *testing.T) {
	b := restored(t, Highest, Controls{Lock: 50 * ms})
	repeat(b, 0, 3, Round{Players: noTeams()})
	b.Unlock()
	if err := b.Lock(0); err != nil || b.Controls().Lock != 100*ms {
		t.Errorf("got %+v and the error %v", b.Controls(), err)
	}
}

func TestALockDoesNotFreezeTheTargetOfANewSpectator(t *testing.T) {
	for slot, wantRefused := range map[int]bool{0: false, 3: true} {
		b := withPolicy(Highest)
		round := Round{Players: noTeams()}
		repeat(b, 0, 3, round)
		round.Players[slot].Spectator = true
		repeat(b, 6*second, 1, round)
		if err := b.CheckLock(0); (err != nil) != wantRefused {
			t.Errorf("slot %d: got %v", slot, err)
		}
		repeat(b, 8*second, 8, round)
		if err := b.CheckLock(0); err != nil {
			t.Errorf("slot %d, later: got %v", slot, err)
		}
	}
}
