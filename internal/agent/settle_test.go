package agent

import (
	"testing"
	"time"

	"evenping/api"
	"evenping/rcon"
)

func TestALockTakesInARoleThatHasJustChanged(t *testing.T) {
	for phase := range 6 {
		inWorld(t, func(t *testing.T, w *world) {
			w.with(func() { w.roles = map[int]rcon.Role{0: red, 1: spectator} })
			time.Sleep(time.Duration(60+phase) * time.Second)
			w.wantTarget(t, 10)
			w.with(func() { w.roles[1] = blue })
			w.referee(t, api.MatchRequest{Action: api.Lock})
			w.wantTarget(t, 70)
		})
	}
}

func TestALockTakesInAnExemptionThatHasJustBeenMade(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addCaster(t)
		w.exempt(t, api.ExemptRequest{Player: "caster"})
		w.referee(t, api.MatchRequest{Action: api.Lock})
		w.wantTarget(t, 70)
	})
}

func TestALockDoesNotWaitForeverForTheRoles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.roles = map[int]rcon.Role{0: solo, 1: solo} })
		time.Sleep(40 * time.Second)
		w.with(func() { w.rolesErr = rcon.ErrSilent })
		start := time.Now()
		w.referee(t, api.MatchRequest{Action: api.Lock})
		if took := time.Since(start); !w.server().Locked || took > 10*time.Second {
			t.Errorf("after %s: %+v", took, w.server())
		}
	})
}

func TestASecondLockKeepsTheTargetUnlessItIsRenewed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Lock})
		w.with(func() { w.distances[bob] = 110 * ms })
		time.Sleep(20 * time.Second)
		for _, lockedAt := range []api.Millis{70, 110} {
			want := api.Match{Server: "duel", LockedAt: lockedAt, WasLockedAt: 70, PolicyTarget: 110, Announces: true}
			got, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Lock, Renew: lockedAt == 110})
			if err != nil || got[0] != want {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		}
		_, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Lock, Renew: true, Target: 80})
		wantRefusal(t, err, "renew is only for a lock without a target")
	})
}
