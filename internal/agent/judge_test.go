package agent

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/view/page"
	"evenping/internal/view/report"
	"evenping/loader"
	"evenping/rcon"
)

// restartWithLog returns the path of a match log, which is whole once w.matchLog is closed.
func (w *world) restartWithLog(t *testing.T, settings map[string]any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "match.jsonl")
	log, err := matchlog.Open(matchlog.Options{Path: path, MaxSize: 1 << 24})
	if err != nil {
		t.Fatal(err)
	}
	w.stop()
	w.matchLog = log
	w.restart(t, settings)
	time.Sleep(30*time.Second + 500*ms)
	return path
}

// namedOnPage asks the page whom it marks in a status.
func namedOnPage(t *testing.T, status api.Status) (headline string, names []string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer page.New().Serve(listener, func() api.Status { return status })()
	answer, err := http.Get("http://" + listener.Addr().String() + "/server")
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	var view struct {
		Headline string
		Players  []struct {
			Name, Remark string
			Fault        bool
		}
	}
	if err := json.NewDecoder(answer.Body).Decode(&view); err != nil {
		t.Fatal(err)
	}
	for _, p := range view.Players {
		if p.Fault && p.Remark != "" {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return view.Headline, names
}

func namedAt(at time.Time, incidents []api.Incident) (names []string) {
	for _, i := range incidents {
		if !at.Before(i.Start) && at.Before(i.End) {
			names = append(names, i.Player)
		}
	}
	slices.Sort(names)
	return names
}

func TestStatusThePageTheEventsAndTheReportNameTheSamePlayers(t *testing.T) {
	var (
		times               []time.Time
		statuses            []api.Status
		published, reported []api.Incident
		diedAt              time.Time
	)
	inWorld(t, func(t *testing.T, w *world) {
		cho := netip.MustParseAddrPort("192.0.2.12:0")
		var dead netip.Addr
		w.with(func() {
			w.playerNames = map[int]string{0: "ann", 1: "bob"}
			w.roles = map[int]rcon.Role{0: red, 1: blue}
			start := time.Now()
			w.onWire = func(flow *loader.Flow) {
				flow.Packets += uint64(time.Since(start) / (20 * ms))
				if flow.Client.Addr() != dead {
					flow.Numbered = 50
				}
			}
		})
		path := w.restartWithLog(t, map[string]any{"policy": "teams"})
		events, err := w.agent.Subscribe()
		if err != nil {
			t.Fatal(err)
		}
		play := func(seconds int, change func()) {
			w.with(change)
			for range seconds {
				time.Sleep(time.Second)
				synctest.Wait() // for a cycle at the same moment
				times = append(times, time.Now())
				statuses = append(statuses, w.agent.Status())
				w.with(func() {
					for i := range w.extraRows {
						w.extraRows[i].Ping = w.distances[cho] + w.stamped(cho)
					}
				})
			}
		}

		w.startMatch(t, api.StartMatchRequest{})
		play(10, func() {})
		play(30, func() { w.distances[bob] = 110 * ms })
		play(40, func() { w.distances[bob] = 70 * ms })
		diedAt = time.Now()
		play(15, func() { dead = ann.Addr() })
		play(15, func() { dead = netip.Addr{} })
		play(40, func() {
			w.distances[cho] = 10 * ms
			w.alsoSeen = []netip.AddrPort{cho}
			w.extraRows = []rcon.Row{{Slot: 3, Name: "cho", Addr: cho, Ping: 10 * ms}}
			w.roles[3] = red
		})
		play(40, func() { w.roles[3] = blue })
		play(40, func() { w.distances[cho] = 130 * ms })
		w.endMatch(t)
		w.matchLog.Close()

		all, _ := events.Wait(t.Context())
		for _, e := range all {
			if e.Kind == api.EventIncidentEnd {
				published = append(published, *e.Incident)
			}
		}
		// Another tolerance has the report judge the log by itself.
		again, err := report.Read(t.Context(), []string{path}, report.Filter{Tolerance: 5.1})
		if err != nil {
			t.Fatal(err)
		}
		reported = again.Matches[0].Verdict.Incidents
	})

	var story []string
	for _, i := range published {
		story = append(story, i.Player+" "+i.Reason)
	}
	if got := strings.Join(story, ", "); got != "bob above_target, ann no_answer, cho above_target" {
		t.Fatalf("the incidents are %s", got)
	}
	if late := published[1].Start.Sub(diedAt); late > 5*time.Second {
		t.Errorf("the dead line is named after %s", late)
	}
	if diff := cmp.Diff(published, reported); diff != "" {
		t.Errorf("the events and the report differ: %s", diff)
	}
	for i, status := range statuses[:len(statuses)-1] { // the last is as late as the end
		judged := status.Servers[0].Judgement
		var inStatus []string
		for _, fault := range judged.Faults {
			inStatus = append(inStatus, fault.Player)
		}
		headline, onPage := namedOnPage(t, status)
		want := namedAt(times[i], published)
		agree := slices.Equal(inStatus, want) && slices.Equal(onPage, want) && headline == judged.Headline
		if !agree || (headline == "Not level") != (want != nil) {
			t.Errorf("second %d: status has %s %q, the page %s %q, and the events %q",
				i, judged.Headline, inStatus, headline, onPage, want)
		}
	}
}

func TestAStartAndAnOnAreNoIncidents(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.referee(t, api.MatchRequest{Action: api.Lock})
		w.restart(t, nil)
		w.startMatch(t, api.StartMatchRequest{Force: true})
		time.Sleep(30 * time.Second)
		w.referee(t, api.MatchRequest{Action: api.Pause, Server: "duel"})
		time.Sleep(2 * time.Second)
		w.referee(t, api.MatchRequest{Action: api.Resume, Server: "duel"})
		time.Sleep(30 * time.Second)
		if v := w.endMatch(t).Verdict; !v.Level || v.Share == 1 {
			t.Errorf("%+v", v)
		}
	})
}

func TestAReportJudgesTheAgentsAbsenceAsTheAgentDid(t *testing.T) {
	for _, test := range []struct {
		away       time.Duration
		delaysStay bool
	}{{2 * time.Second, true}, {2 * time.Second, false}, {15 * time.Second, false}} {
		inWorld(t, func(t *testing.T, w *world) {
			path := w.restartWithLog(t, nil)
			w.startMatch(t, api.StartMatchRequest{})
			time.Sleep(33 * time.Second)
			w.stop() // logs no stop, like a kill
			if !test.delaysStay {
				w.with(func() { clear(w.delays) })
			}
			time.Sleep(test.away)
			w.start(t)
			time.Sleep(30*time.Second + 500*ms)
			match := w.endMatch(t)
			w.matchLog.Close()

			var html strings.Builder
			again, err := report.Read(t.Context(), []string{path}, report.Filter{Match: &match, Tolerance: 10})
			if err != nil || again.WritePage(&html) != nil {
				t.Fatal(err)
			}
			got := again.Matches[0].Verdict
			want := match.Verdict
			sameTime := got.PlayingTime-got.LevelTime == want.PlayingTime-want.LevelTime
			if !cmp.Equal(got.Incidents, want.Incidents) || !sameTime || got.Share < want.Share {
				t.Errorf("%+v: the report has\n%+v, and the agent\n%+v", test, got, want)
			}
			shown := fmt.Sprint(strings.Contains(html.String(), "it crashed or was killed"),
				strings.Contains(html.String(), `<path class="fault"`))
			if shown != fmt.Sprint(true, !test.delaysStay) {
				t.Errorf("%+v: the crash is listed, and shaded: %s", test, shown)
			}
		})
	}
}
