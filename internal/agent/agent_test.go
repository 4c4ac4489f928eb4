package agent

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
	"evenping/loader"
	"evenping/rcon"
)

func TestDelaysOutlastASilentRconFor30Seconds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.err = rcon.ErrMissed })
		time.Sleep(28 * time.Second)
		w.want(t, api.Silent, 60*ms)
		time.Sleep(3 * time.Second)
		w.want(t, api.Down, 0)

		w.with(func() {
			if time.Since(w.renewed) > time.Second {
				t.Error("the lease is not renewed, so manual lags would end too")
			}
			if n := strings.Count(w.log.String(), "missed poll"); n != 2 {
				t.Errorf("the silence was logged %d times, want once per state", n)
			}
			w.err = nil
		})
		time.Sleep(6 * time.Second)
		w.want(t, api.OK, 60*ms)
	})
}

func TestARefusedPasswordShowsInStatus(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.err = rcon.ErrRefused })
		time.Sleep(time.Minute)
		w.want(t, api.Refused, 0)
		if !strings.Contains(w.server().Error, "password") {
			t.Errorf("%+v", w.agent.Status())
		}
	})
}

func TestStatusKeepsTheThreeFiguresApart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		server := w.server()
		p := server.Players[0]
		got := fmt.Sprint(server.Target, p.Addr, *p.Base, p.Added, p.Stamped, *p.Reported,
			p.Packets, server.Skipped, " ", p.Reason)
		if want := "70 192.0.2.10:40000 10 60 60 70 7 [{2  bot}] equalized"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestALagSetAgainOutlivesTheOldOnesTimer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		key := loader.Lag{From: loader.Source{Protocol: loader.UDP, Port: 27960}, To: ann}
		wantLag := func(after, want time.Duration) {
			t.Helper()
			time.Sleep(after)
			listed := len(w.agent.Status().Lags)
			w.with(func() {
				if w.lags[key] != want || (listed == 1) != (want > 0) {
					t.Fatalf("%d lags are listed, and the kernel has %v; want %s", listed, w.lags, want)
				}
			})
		}
		for _, lasts := range []api.Millis{1000, 5000} {
			w.setLag(t, api.LagRequest{Addr: ann, Scope: onDuel, Delay: 200, For: lasts})
		}
		wantLag(4*time.Second, 200*ms)
		wantLag(2*time.Second, 0)
	})
}

func TestClearingSelectsByWhatIsGiven(t *testing.T) {
	annPort := netip.AddrPortFrom(ann.Addr(), 40000)
	lags := []api.LagRequest{{Addr: annPort}, {Addr: ann, Scope: onDuel}, {Addr: bob, Scope: onDuel}}
	for name, c := range map[string]struct {
		request api.LagRequest
		want    int
	}{
		"all":        {api.LagRequest{}, 3},
		"an address": {api.LagRequest{Addr: ann}, 2},
		"a port":     {api.LagRequest{Addr: annPort}, 1},
		"a server":   {api.LagRequest{Scope: onDuel}, 2},
		"no match":   {api.LagRequest{Addr: bob, Scope: api.Scope{Port: 22}}, 0},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			for _, request := range lags {
				request.Delay = 100
				w.setLag(t, request)
			}
			cleared, err := w.agent.referee.ClearLags("", c.request)
			if len(cleared) != c.want || len(w.agent.Status().Lags) != 3-c.want {
				t.Errorf("%s: cleared %v, %v", name, cleared, err)
			}
		})
	}
}

func (w *world) referee(t *testing.T, request api.MatchRequest) {
	t.Helper()
	if _, err := w.agent.referee.Control("", request); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Second)
}

func TestAPauseWithdrawsTheDelaysUntilAResume(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Pause, Server: "duel"})
		w.want(t, api.OK, 0)
		time.Sleep(time.Minute)
		w.referee(t, api.MatchRequest{Action: api.Resume})
		w.want(t, api.OK, 60*ms)
	})
}

func TestALockKeepsItsTargetThroughAnRconOutage(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Lock})
		w.with(func() {
			w.err = rcon.ErrMissed
			w.distances[ann] = 30 * ms
			w.distances[bob] = 140 * ms
		})
		time.Sleep(time.Minute)
		w.want(t, api.Down, 0)
		w.with(func() { w.err = nil })
		time.Sleep(10 * time.Second)
		w.want(t, api.OK, 40*ms)
		w.referee(t, api.MatchRequest{Action: api.Unlock})
		w.want(t, api.OK, 110*ms)
	})
}

func TestBadControlsAreRefused(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for want, request := range map[string]api.MatchRequest{
			"duel: a target of 200ms is above max_ping, which is 150ms": {Action: api.Lock, Target: 200},
			`no server is named "ffa"; the agent has: duel`:             {Action: api.Pause, Server: "ffa"},
			`unknown action "halt"`:                                     {Action: "halt"},
		} {
			if _, err := w.agent.referee.Control("", request); !errors.Is(err, api.BadRequest(want)) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestASpectatorHasNoSayUntilTheyPlay(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.roles = map[int]rcon.Role{0: red, 1: spectator, 2: blue} })
		time.Sleep(time.Minute)
		w.want(t, api.OK, 0)
		if p := w.server().Players; p[0].Team != "red" || p[1].Reason != "spectator" {
			t.Errorf("%+v", p)
		}
		w.with(func() { w.roles = map[int]rcon.Role{0: red, 1: blue} })
		time.Sleep(7 * time.Second)
		w.want(t, api.OK, 60*ms)
	})
}

func (w *world) told() (texts []string) {
	w.with(func() {
		for _, r := range w.requests {
			if strings.HasPrefix(r.text, "tell") {
				texts = append(texts, r.text)
			}
		}
	})
	return texts
}

func TestPlayersAreToldOnceOfEachRealChange(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, distance := range []time.Duration{75 * ms, 120 * ms, 5 * ms} {
			w.with(func() { w.distances[bob] = distance })
			time.Sleep(2 * time.Minute)
		}
		got := w.told()
		slices.Sort(got[min(2, len(got)):])
		if diff := cmp.Diff([]string{
			"tell 0 evenping: 60 ms added to your ping, to even the match at 70 ms",
			"tell 0 evenping: 110 ms added to your ping, to even the match at 120 ms",
			"tell 0 evenping: no delay is added to your ping any more",
			"tell 1 evenping: 5 ms added to your ping, to even the match at 10 ms",
		}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAServerThatCannotAnnounceIsLoggedOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() {
			w.tellErr = errors.ErrUnsupported
			w.distances[bob] = 120 * ms
		})
		time.Sleep(5 * time.Minute)
		if n := strings.Count(w.logged(), "announce has no effect"); n != 1 {
			t.Errorf("it was logged %d times", n)
		}
	})
}

func TestRequestsStayUnderThreeQuartersOfTheLimitAndPollsGoOnTime(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// Slot 1 turns spectator and back, so there is always something to ask and to tell.
		for i := range 60 {
			w.with(func() { w.roles = map[int]rcon.Role{0: red, 1 + i%2: blue, 2 - i%2: spectator} })
			time.Sleep(41 * time.Second)
		}
		if n := len(w.told()); n < 5 || n > 60 {
			t.Errorf("%d announcements", n)
		}
		w.with(func() {
			var polled time.Time
			for i, r := range w.requests[1:] {
				if gap := r.at.Sub(w.requests[i].at); gap < 667*ms {
					t.Fatalf("%s came %s after %s", r.text, gap, w.requests[i].text)
				}
				if i >= 47 && r.at.Sub(w.requests[i-47].at) < time.Minute {
					t.Fatalf("more than 45 requests and a burst of 3 in the minute before %s", r.at)
				}
				if r.text == "status" {
					if !polled.IsZero() && r.at.Sub(polled) != 2*time.Second {
						t.Fatalf("polls are %s apart", r.at.Sub(polled))
					}
					polled = r.at
				}
			}
			if rate := float64(len(w.requests)) / time.Since(w.requests[0].at).Seconds(); rate >= 0.75 {
				t.Errorf("%.2f requests a second", rate)
			}
		})
	})
}
