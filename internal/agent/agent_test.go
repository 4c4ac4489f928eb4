package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"evenping/api"
	"evenping/internal/config"
	"evenping/loader"
	"evenping/rcon"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"
)

const ms = time.Millisecond

var (
	ann = netip.MustParseAddrPort("192.0.2.10:0")
	bob = netip.MustParseAddrPort("192.0.2.11:0")
)

// world stands in for the game and the kernel. Its pings show a delay at once.
type world struct {
	dryRun
	agent *agent
	stop  func()
	// settings are what the next start or reload finds.
	settings  map[string]any
	statePath string

	mu        sync.Mutex
	distances map[netip.AddrPort]time.Duration
	err       error
	gap       time.Duration
	delays    map[netip.AddrPort]time.Duration
	lags      map[loader.Lag]time.Duration
	unseen    bool
	renewed   time.Time
	teams     map[int]string
	requests  []request
	log       bytes.Buffer
}

type request struct {
	at   time.Time
	text string
}

func (w *world) with(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) Write(p []byte) (n int, err error) {
	w.with(func() { n, err = w.log.Write(p) })
	return n, err
}

func (w *world) Poll(context.Context, string) (rows []rcon.Row, err error) {
	w.with(func() {
		for slot, addr := range []netip.AddrPort{ann, bob} {
			rows = append(rows, rcon.Row{Slot: slot, Name: "p", Addr: addr, Ping: w.distances[addr] + w.delays[addr]})
		}
		w.requests = append(w.requests, request{time.Now(), "status"})
		rows, err = append(rows, rcon.Row{Slot: 2, Skip: rcon.Bot}), w.err
	})
	return rows, err
}

func (w *world) Teams(context.Context, string) (teams map[int]string, err error) {
	w.with(func() { teams, w.requests = w.teams, append(w.requests, request{time.Now(), "teams"}) })
	return teams, nil
}

func (w *world) Tell(_ context.Context, _ string, row rcon.Row, text string) error {
	w.with(func() { w.requests = append(w.requests, request{time.Now(), fmt.Sprint("tell ", row.Slot, " ", text)}) })
	return nil
}

func (w *world) SetDelays(_ loader.Source, delays []loader.Delay) error {
	w.with(func() {
		w.delays = map[netip.AddrPort]time.Duration{}
		for _, d := range delays {
			if least, twice := w.delays[d.Client]; !twice || d.Added < least {
				w.delays[d.Client] = d.Added
			}
		}
	})
	return nil
}

func (w *world) Close() error { return nil }

func (w *world) Delays(loader.Source) (delays map[netip.AddrPort]time.Duration) {
	w.with(func() { delays = maps.Clone(w.delays) })
	return delays
}

func (w *world) SetLags(lags map[loader.Lag]time.Duration) error {
	w.with(func() { w.lags = lags })
	return nil
}

func (w *world) AppendFlows(_ []loader.Flow, _ loader.Source, client netip.AddrPort) (flows []loader.Flow) {
	w.with(func() {
		if w.unseen {
			return
		}
		flows = []loader.Flow{{Client: netip.AddrPortFrom(client.Addr(), 40000), Packets: 7, Stamped: w.delays[client], Gap: w.gap}}
	})
	return flows
}

func (w *world) Maintain() error {
	w.with(func() { w.renewed = time.Now() })
	return nil
}

// inWorld runs an agent on a fake clock, with ann at 10 ms and bob at 70, until it has settled.
func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	t.Setenv(config.PasswordVariable, "secret")
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			distances: map[netip.AddrPort]time.Duration{ann: 10 * ms, bob: 70 * ms}, statePath: filepath.Join(t.TempDir(), "state.json"),
			settings: map[string]any{"name": "duel", "game": "quake3", "rcon": "192.0.2.1", "announce": true},
		}
		w.start(t)
		time.Sleep(20*time.Second + 500*ms)
		w.want(t, api.OK, 60*ms)
		test(t, w)
	})
}

func (w *world) start(t *testing.T) {
	t.Helper()
	load := func() (config.Config, error) { return config.FromFlags(w.settings) }
	c, err := load()
	if err != nil {
		t.Fatal(err)
	}
	w.agent = newAgent(Options{Config: c, Load: load, Log: zerolog.New(w)}, w, func(config.Server) console { return w })
	w.agent.statePath = w.statePath
	w.stop = background(t, w.agent, c)
}

func background(t *testing.T, a *agent, c config.Config) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := a.run(ctx, c, nil, func() func() { return func() {} }); err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func (w *world) want(t *testing.T, state api.State, annsDelay time.Duration) {
	t.Helper()
	got := w.agent.Status().Servers[0].State
	w.with(func() {
		if got != state || w.delays[ann] != annsDelay || w.delays[bob] != 0 {
			t.Fatalf("the state is %s and the delays are %v; want %s and %s", got, w.delays, state, annsDelay)
		}
	})
}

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
		if w.want(t, api.Refused, 0); !strings.Contains(w.agent.Status().Servers[0].Error, "password") {
			t.Errorf("%+v", w.agent.Status())
		}
	})
}

func TestStatusKeepsTheThreeFiguresApart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		server := w.agent.Status().Servers[0]
		p := server.Players[0]
		got := fmt.Sprint(server.Target, p.Addr, *p.Base, p.Added, p.Stamped, *p.Reported, p.Packets, server.Skipped, " ", p.Reason)
		if want := "70 192.0.2.10:40000 10 60 60 70 7 [{2  bot}] equalized"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestThePingsWindowFollowsTheSnapshotRate(t *testing.T) {
	game, _ := rcon.Lookup("quake3")
	for gap, want := range map[time.Duration]string{
		0:        "1.6s 50ms 1s",
		ms:       "1.6s 8ms 256ms",
		25 * ms:  "1.6s 25ms 800ms",
		200 * ms: "6.4s 200ms 1s",
	} {
		if p := reportedPing(&game, rcon.Row{}, gap); fmt.Sprint(p.Window, p.Step, p.Limit) != want {
			t.Errorf("a gap of %s gives %+v, want %s", gap, p, want)
		}
	}
}

func TestALagSetAnewOutlivesTheOldOnesTimer(t *testing.T) {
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
			if _, err := w.agent.SetLag("", api.LagRequest{Addr: ann, Scope: api.Scope{Server: "duel"}, Delay: 200, For: lasts}); err != nil {
				t.Fatal(err)
			}
		}
		wantLag(4*time.Second, 200*ms)
		wantLag(2*time.Second, 0)
	})
}

func TestClearingSelectsByWhatIsGiven(t *testing.T) {
	annPort := netip.AddrPortFrom(ann.Addr(), 40000)
	for name, c := range map[string]struct {
		request api.LagRequest
		want    int
	}{
		"all":        {api.LagRequest{}, 3},
		"an address": {api.LagRequest{Addr: ann}, 2},
		"a port":     {api.LagRequest{Addr: annPort}, 1},
		"a server":   {api.LagRequest{Scope: api.Scope{Server: "duel"}}, 2},
		"no match":   {api.LagRequest{Addr: bob, Scope: api.Scope{Port: 22}}, 0},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			duel := api.Scope{Server: "duel"}
			for _, request := range []api.LagRequest{{Addr: annPort}, {Addr: ann, Scope: duel}, {Addr: bob, Scope: duel}} {
				request.Delay = 100
				if _, err := w.agent.SetLag("", request); err != nil {
					t.Fatal(err)
				}
			}
			if cleared, err := w.agent.ClearLags("", c.request); len(cleared) != c.want || len(w.agent.Status().Lags) != 3-c.want {
				t.Errorf("%s: cleared %v, %v", name, cleared, err)
			}
		})
	}
}

func (w *world) referee(t *testing.T, request api.MatchRequest) {
	t.Helper()
	if _, err := w.agent.Referee("", request); err != nil {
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
		w.with(func() { w.err, w.distances[ann], w.distances[bob] = rcon.ErrMissed, 30*ms, 140*ms })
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
			if _, err := w.agent.Referee("", request); !errors.Is(err, api.BadRequest(want)) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestASpectatorHasNoSayUntilTheyPlay(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.teams = map[int]string{0: "red", 2: "blue"} })
		time.Sleep(time.Minute)
		w.want(t, api.OK, 0)
		if p := w.agent.Status().Servers[0].Players; p[0].Team != "red" || p[1].Reason != "spectator" {
			t.Errorf("%+v", p)
		}
		w.with(func() { w.teams = map[int]string{0: "red", 1: "blue"} })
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

func TestTheQueueStaysUnderThreeQuartersOfTheLimitAndPollsOnTime(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// Slot 1 turns spectator and back, so there is always something to ask and to tell.
		for i := range 60 {
			w.with(func() { w.teams = map[int]string{0: "red", 1 + i%2: "blue"} })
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
