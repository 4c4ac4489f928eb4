package verdict

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

var start = time.Date(2026, 3, 7, 19, 0, 0, 0, time.UTC)

func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

// player has the delay that was wanted for them. Their slot is their name's first letter.
func player(name string, base, added api.Millis, changes ...func(*matchlog.Player)) matchlog.Player {
	p := matchlog.Player{
		Slot: int(name[0] - 'a'), Name: name, Client: matchlog.Client{Addr: "ip-" + name},
		Base: &base, Added: added, Stamped: added, Reason: "equalized",
	}
	for _, change := range changes {
		change(&p)
	}
	return p
}

func reason(r string) func(*matchlog.Player)     { return func(p *matchlog.Player) { p.Reason = r } }
func team(name string) func(*matchlog.Player)    { return func(p *matchlog.Player) { p.Team = name } }
func recent(m api.Millis) func(*matchlog.Player) { return func(p *matchlog.Player) { p.Recent = &m } }
func stamp(m api.Millis) func(*matchlog.Player)  { return func(p *matchlog.Player) { p.Stamped = m } }
func loading(p *matchlog.Player)                 { p.Loading = true }
func noBase(p *matchlog.Player)                  { p.Base = nil }

var (
	ann = player("ann", 12, 60)
	bob = player("bob", 72, 0)
)

func uncertain(by api.Millis) matchlog.Player {
	return player("bob", 72, 0, reason("uncertain"), func(p *matchlog.Player) { p.Uncertainty = by })
}

func duel(players ...matchlog.Player) matchlog.Sample {
	return matchlog.Sample{Server: "duel", State: "ok", Policy: "highest", Locked: true, Target: 72, Players: players}
}

func teams(players ...matchlog.Player) matchlog.Sample {
	s := duel(players...)
	s.Policy = "teams"
	return s
}

// stretch is a sample that repeats for some seconds.
type stretch struct {
	seconds int
	sample  matchlog.Sample
}

// play returns the second at which it ends.
func play(j *Judge, from int, stretches ...stretch) int {
	for _, s := range stretches {
		for range s.seconds {
			j.Add(at(from), s.sample)
			from++
		}
	}
	return from
}

// brief has the level and the playing seconds, and each incident.
func brief(v api.Verdict) string {
	text := fmt.Sprintf("%g/%g", v.LevelTime/1000, v.PlayingTime/1000)
	for _, i := range v.Incidents {
		text += fmt.Sprintf("; %s %g-%g %g apart %s",
			Who(i), i.Start.Sub(start).Seconds(), i.End.Sub(start).Seconds(), i.Gap, i.Reason)
	}
	return text
}

func TestWhatTenSecondsOfAMatchCountAs(t *testing.T) {
	paused := duel(player("ann", 12, 0, reason("paused")), player("bob", 72, 0, reason("paused")))
	paused.Paused = true
	lagged := duel(player("ann", 12, 60, stamp(160)), bob)
	lagged.Lags = []matchlog.Lag{{Client: ann.Client, Delay: 100}}

	for name, test := range map[string]struct {
		sample matchlog.Sample
		want   string
	}{
		"a difference of just the tolerance": {duel(ann, player("bob", 77, 0)), "30/30"},
		"one a little over it":               {duel(ann, player("bob", 77.1, 0)), "20/30; bob 10-20 5.1 apart above_target"},
		"a spectator":                        {duel(ann, bob, player("cho", 129, 0, reason("spectator"))), "30/30"},
		"an exempt player":                   {duel(ann, bob, player("cho", 129, 0, reason("exempt"))), "30/30"},
		"a newcomer":                         {duel(ann, bob, player("cho", 129, 0, reason("measuring"))), "20/20"},
		"the delays off":                     {paused, "20/20"},
		"a map that loads":                   {duel(player("ann", 12, 0, loading), bob), "20/20"},
		"one player alone":                   {duel(bob), "20/20"},
		"a slower line that the base has not followed": {
			duel(ann, player("bob", 72, 0, recent(114))), "20/30; bob 10-20 42 apart above_target",
		},
		"a slower line under the target": {
			duel(player("ann", 12, 60, recent(32)), bob), "20/30; ann 10-20 20 apart too_much_delay",
		},
		"a line that is fast again": {
			duel(player("ann", 110, 0, recent(12)), bob), "20/30; ann 10-20 60 apart below_target",
		},
		"two slow lines": {
			duel(ann, player("bob", 90, 0), player("cho", 100, 0)),
			"20/30; bob 10-20 18 apart above_target; cho 10-20 28 apart above_target",
		},
		"two lines that are equally slow": {duel(player("ann", 90, 0), player("bob", 90, 0)), "30/30"},
		"a manual lag":                    {lagged, "20/30; ann 10-20 100 apart manual_lag"},
		"max_added": {
			duel(player("ann", 12, 40, reason("max_added")), bob), "20/30; ann 10-20 20 apart max_added",
		},
		"a stamp that is not held": {
			duel(player("ann", 12, 60, reason("not_applied")), bob), "20/30; ann 10-20 60 apart not_applied",
		},
		"a game that sends fewer packets": {
			duel(player("ann", 12, 60, reason("fewer_packets")), bob), "20/30; ann 10-20 0 apart fewer_packets",
		},
		"an uncertain ping":        {duel(ann, uncertain(25)), "20/30; bob 10-20 0 apart uncertain"},
		"one within the tolerance": {duel(ann, uncertain(4)), "30/30"},
		"a player who cannot be measured": {
			duel(player("ann", 0, 0, reason("unmeasured"), noBase), bob), "20/30; ann 10-20 0 apart unmeasured",
		},
		"a player who is back, and has no delay yet": {
			duel(player("ann", 0, 0, reason("measuring"), noBase), bob), "20/30",
		},
		"a server that is down": {matchlog.Sample{State: "down"}, "20/30; everyone 10-20 0 apart server_down"},
		"teams with equal means": {
			teams(player("ann", 42, 0, team("red")), player("bob", 102, 0, team("red")), player("cho", 12, 60, team("blue")),
				player("dan", 5, 0, reason("no_team"))),
			"30/30",
		},
		"a team with a slower line": {
			teams(player("ann", 42, 0, team("red")), player("bob", 102, 0, team("red"), recent(132)),
				player("cho", 12, 60, team("blue"))),
			"20/30; team red, through bob 10-20 15 apart above_target",
		},
		"a team that is slower than at the lock": {
			teams(player("ann", 72, 0, team("red")), player("bob", 102, 0, team("red")), player("cho", 12, 60, team("blue"))),
			"20/30; team red 10-20 15 apart team_above_target",
		},
		"teams under another policy": {
			duel(player("ann", 72, 0, team("red")), player("bob", 102, 0, team("red")), player("cho", 87, 0, team("blue"))),
			"20/30; bob 10-20 30 apart above_target; cho 10-20 15 apart above_target",
		},
	} {
		j := NewJudge(DefaultTolerance, true)
		j.Finish(at(play(j, 0, stretch{10, duel(ann, bob)}, stretch{10, test.sample}, stretch{10, duel(ann, bob)})))
		v := j.Verdict()
		if got := brief(v); got != test.want || v.Level != (len(v.Incidents) == 0 && v.OffTime == 0) {
			t.Errorf("%s: got %s (level: %t), want %s", name, got, v.Level, test.want)
		}
	}
}

func TestAnIncidentOutlastsAShortBreakAndASmallBlipIsNone(t *testing.T) {
	level := duel(ann, bob)
	slow := func(rtt api.Millis) matchlog.Sample { return duel(ann, player("bob", rtt, 0)) }
	j := NewJudge(DefaultTolerance, true)
	j.Finish(at(play(j, 0,
		stretch{2, slow(80)}, stretch{8, level},
		stretch{1, slow(90)}, stretch{2, level}, stretch{2, slow(100)}, stretch{5, level},
		stretch{1, slow(83)})))
	const want = "15/21; bob 10-15 28 apart above_target; bob 20-21 11 apart above_target"
	if got := brief(j.Verdict()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTimeWithoutSamplesCountsAgainstAMatchOnly(t *testing.T) {
	for name, test := range map[string]struct {
		continuous bool
		away       int
		interrupt  func(*Judge)
		want       string
	}{
		"in a match":    {true, 60, func(*Judge) {}, "20/80; everyone 10-70 0 apart agent_away"},
		"outside one":   {false, 60, func(*Judge) {}, "20/20"},
		"a short stop":  {true, 2, func(j *Judge) { j.Interrupt(false) }, "19/22; everyone 9-12 0 apart agent_away"},
		"a restart":     {true, 2, func(j *Judge) { j.Interrupt(true) }, "19/19"},
		"a clock reset": {true, -3600, func(*Judge) {}, "19/19"},
	} {
		j := NewJudge(DefaultTolerance, test.continuous)
		second := play(j, 0, stretch{10, duel(ann, bob)})
		test.interrupt(j)
		j.Finish(at(play(j, second+test.away, stretch{10, duel(ann, bob)})))
		if got := brief(j.Verdict()); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

// Each step also takes the judge through its saved form.
func TestRandomMatchesAddUpAndEachIncidentBeginsAndEndsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5 {
		j := NewJudge(DefaultTolerance, true)
		var begun, ended, level int
		const seconds = 200
		for second := range seconds {
			a := api.Millis(70 + random.IntN(4)*random.IntN(5))
			b := api.Millis(74 - random.IntN(4)*random.IntN(5))
			if max(a-b, b-a) <= DefaultTolerance {
				level++
			}
			changes := j.Add(at(second), duel(player("ann", a, 0), player("bob", b, 0)))
			begun += len(changes.Begun)
			ended += len(changes.Ended)

			saved, err := json.Marshal(j)
			j = new(Judge)
			if err != nil || json.Unmarshal(saved, j) != nil {
				t.Fatal(err, string(saved))
			}
		}
		changes := j.Finish(at(seconds))
		v := j.Verdict()
		got := []int{begun + len(changes.Begun), ended + len(changes.Ended), int(v.LevelTime), int(v.PlayingTime)}
		if diff := cmp.Diff([]int{len(v.Incidents), len(v.Incidents), level * 1000, seconds * 1000}, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestIncidentsPastAHundredAreCounted(t *testing.T) {
	j := NewJudge(DefaultTolerance, true)
	second := 0
	for range 130 {
		second = play(j, second, stretch{1, duel(ann, player("bob", 99, 0))}, stretch{4, duel(ann, bob)})
	}
	j.Finish(at(second))
	if v := j.Verdict(); len(v.Incidents) != 100 || Headline(v) != "130 incidents" {
		t.Errorf("%d are listed, of %s", len(v.Incidents), Headline(v))
	}
}

func TestPingsThatAreKnownOnlyRoughlyAreNotCalledLevel(t *testing.T) {
	rough := player("bob", 72, 0, func(p *matchlog.Player) { p.Uncertainty = 25 })
	for seconds, want := range map[int]string{4: "Level", 20: "Not judged: a ping was known only roughly for 20s of 30s"} {
		j := NewJudge(DefaultTolerance, true)
		j.Finish(at(play(j, 0, stretch{seconds, duel(ann, rough)}, stretch{10, duel(ann, bob)})))
		v := j.Verdict()
		if Headline(v) != want || !strings.Contains(Summary(v), fmt.Sprintf("not certain for %ds", seconds)) {
			t.Errorf("%s: %s", Headline(v), Summary(v))
		}
	}
}

func TestAnUncertainPingDoesNotKeepAMatchFromStarting(t *testing.T) {
	s := duel(ann, uncertain(25))
	finding := NewJudge(DefaultTolerance, true).assess(s)
	if problems := WhyNotReady(s, DefaultTolerance); problems != nil || !finding.Unsure {
		t.Errorf("%q, %+v", problems, finding)
	}
}

func TestAShareIsNeverRoundedUp(t *testing.T) {
	for share, want := range map[float64]string{1: "100%", 0.99999: "99.9%", 0.57: "57%", 0: "0%"} {
		if got := Percent(api.Verdict{Share: share}); got != want {
			t.Errorf("%g is %s, want %s", share, got, want)
		}
	}
}

func TestAMatchIsReadyOnlyWhenAllAreMeasuredAndLevel(t *testing.T) {
	off := duel(ann, bob)
	off.Paused = true
	for want, sample := range map[string]matchlog.Sample{
		"":                        duel(ann, bob, player("cho", 0, 0, reason("spectator"), noBase)),
		"the server is silent":    {State: "silent"},
		"its delays are off":      off,
		"there are not two":       duel(ann),
		"cho is not measured yet": duel(ann, bob, player("cho", 9, 0, reason("measuring"))),
		"cho is still loading":    duel(ann, bob, player("cho", 72, 0, loading)),
		"cho is not_delayable":    duel(ann, bob, player("cho", 72, 0, reason("not_delayable"))),
		"c?o is at 190.0 ms, and the target is 72.0 ms": duel(ann, bob, player("c\x1bo", 190, 0, reason("above_max_ping"))),
	} {
		got := strings.Join(WhyNotReady(sample, DefaultTolerance), "; ")
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
