package agent

import (
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/api"
)

func (w *world) wantLastTold(t *testing.T, want string) {
	t.Helper()
	if told := w.told(); len(told) == 0 || told[len(told)-1] != want {
		t.Errorf("want %q last in %q", want, told)
	}
}

func TestAPlayerAboveASetTargetIsWarnedOfWithin10Seconds(t *testing.T) {
	for kind, setTarget := range map[string]func(*testing.T, *world){
		"locked": func(t *testing.T, w *world) { w.referee(t, api.MatchRequest{Action: api.Lock}) },
		"fixed":  func(t *testing.T, w *world) { w.restart(t, map[string]any{"policy": "fixed", "target": "70ms"}) },
	} {
		inWorld(t, func(t *testing.T, w *world) {
			setTarget(t, w)
			time.Sleep(20 * time.Second)
			w.wantWarnings(t, "")

			w.with(func() { w.distances[bob] = 110 * ms })
			time.Sleep(10 * time.Second)
			w.wantWarnings(t, "the match is not level: slot 1 is 40 ms above the "+kind+" target of 70 ms")
			if p := w.server().Players[1]; p.Reason != "above_target" || p.Above != 40 {
				t.Errorf("%+v", p)
			}
			isWarning := func(line string) bool {
				return strings.Contains(line, `"level":"warn"`) && strings.Contains(line, "40 ms above the "+kind)
			}
			if !slices.ContainsFunc(strings.Split(w.logged(), "\n"), isWarning) {
				t.Errorf("no warning in\n%s", w.logged())
			}
			time.Sleep(3 * time.Second) // a message follows the next poll
			w.wantLastTold(t, "tell 1 evenping: your own ping of 110 ms is above the target of 70 ms, so the match is not even")

			w.with(func() { w.distances[bob] = 70 * ms })
			time.Sleep(40 * time.Second)
			w.wantWarnings(t, "")
			w.wantLastTold(t, "tell 1 evenping: your ping is no longer above the target")
		})
	}
}

func TestAPlayerAboveMaxPingIsAboveALockToo(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Lock})
		w.with(func() { w.distances[bob] = 200 * ms })
		time.Sleep(10 * time.Second)
		w.wantWarnings(t, "the match is not level: slot 1 is 130 ms above the locked target of 70 ms")
	})
}

func TestAPlayerIsToldAtOnceThatTheirDelayIsOff(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Pause})
		time.Sleep(3 * time.Second)
		w.wantLastTold(t, "tell 0 evenping: delays are switched off, so none is added to your ping")

		w.referee(t, api.MatchRequest{Action: api.Resume})
		time.Sleep(8 * time.Second)
		w.wantLastTold(t, "tell 0 evenping: 60 ms added to your ping, to even the match at 70 ms")
		if told := w.told(); len(told) != 3 {
			t.Errorf("told %q", told)
		}
	})
}
