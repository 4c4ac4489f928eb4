package verdict

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

func judge(stretches ...stretch) api.Verdict {
	j := NewJudge(DefaultTolerance, true)
	j.Finish(at(play(j, 0, stretches...)))
	return j.Verdict()
}

// named has a judgement's headline, and those whom it names.
func named(judged api.Judgement) string {
	text := judged.Headline
	for _, fault := range judged.Faults {
		text += fmt.Sprintf("; %s %s", Who(fault), fault.Reason)
	}
	return text
}

func TestAVerdictThatCoversTooLittleIsNotLevel(t *testing.T) {
	off := duel(ann, bob)
	off.Paused = true
	for want, rest := range map[string]stretch{
		"Not judged: the delays were off for 19s of 49s":                 {19, off},
		"Not judged: the players could be compared for only 30s of 1m1s": {31, duel(ann)},
		"Level": {2, off},
	} {
		v := judge(stretch{30, duel(ann, bob)}, rest)
		if Headline(v) != want || v.Level != (want == "Level") {
			t.Errorf("got %q (level: %t), want %q", Headline(v), v.Level, want)
		}
	}
}

func TestWhatIsShownIsWhatIsCounted(t *testing.T) {
	varying := func(p *matchlog.Player) { p.Varying = true }
	renamed := func(p *matchlog.Player) { p.Name = "x" }
	ramping := duel(player("ann", 12, 60, stamp(20), reason("ramping")), bob)
	measuring := duel(ann, bob, player("cho", 0, 0, reason("measuring"), noBase))
	for name, test := range map[string]struct {
		stretch
		shown, counted string
	}{
		"a dead line": {
			stretch{10, duel(ann, player("bob", 72, 0, reason("no_answer")))},
			"Not level; bob no_answer", "10/20; bob 10-20 0 apart no_answer",
		},
		"everyone silent": {
			stretch{5, duel(player("ann", 12, 60, reason("no_answer")), player("bob", 72, 0, reason("no_answer")))},
			"Loading", "10/10",
		},
		"an exemption": {
			stretch{10, duel(player("ann", 12, 0, reason("exempt")), bob)},
			"Not level; ann exempt", "10/20; ann 10-20 60 apart exempt",
		},
		"an exemption and a new name": {
			stretch{10, duel(player("ann", 12, 0, reason("exempt"), renamed), bob)},
			"Not level; x exempt", "10/20; x 10-20 60 apart exempt",
		},
		"an exemption that changes nothing": {
			stretch{10, duel(ann, player("bob", 72, 0, reason("exempt")))}, "Level", "20/20",
		},
		"a slower line under the target": {
			stretch{5, duel(player("ann", 12, 60, recent(32)), bob)},
			"Not level; ann too_much_delay", "10/15; ann 10-15 20 apart too_much_delay",
		},
		"a bad moment of a varying line": {
			stretch{10, duel(player("ann", 32, 40, recent(12), varying), bob)}, "Level", "20/20",
		},
		"a varying line whose mean is too high": {
			stretch{10, duel(ann, player("bob", 90, 0, recent(110), varying))},
			"Not level; bob above_target", "10/20; bob 10-20 18 apart above_target",
		},
		"a mean that remembers a bad spell": {
			stretch{10, duel(ann, player("bob", 90, 0, recent(72), varying))}, "Level", "20/20",
		},
		"a rise":          {stretch{12, ramping}, "Adjusting", "10/22"},
		"an endless rise": {stretch{30, ramping}, "Not level; ann adjusting", "10/40; ann 10-40 40 apart adjusting"},
		"a join":          {stretch{12, measuring}, "Measuring", "10/10"},
		"an endless join": {stretch{30, measuring}, "Not level; cho measuring", "10/20; cho 10-40 0 apart measuring"},
	} {
		j := NewJudge(DefaultTolerance, true)
		end := play(j, 0, stretch{10, duel(ann, bob)}, test.stretch)
		shown := named(j.Judgement(test.sample))
		j.Finish(at(end))
		if counted := brief(j.Verdict()); shown != test.shown || counted != test.counted {
			t.Errorf("%s: shown as %q, and counted as %q", name, shown, counted)
		}
	}
}

func TestTheJudgementHasTheMatchsTolerance(t *testing.T) {
	for _, test := range []struct {
		tolerance, rtt api.Millis
		want           string
	}{{15, 82, "Level"}, {2, 75, "Not level; bob above_target"}} {
		judged := NewJudge(test.tolerance, true).Judgement(duel(ann, player("bob", test.rtt, 0)))
		if got := named(judged); got != test.want {
			t.Errorf("%+v: %s", test, got)
		}
	}
}

// serverOf is the status that gives a sample.
func serverOf(s matchlog.Sample) api.Server {
	server := api.Server{State: api.OK, Policy: s.Policy, Target: s.Target, Locked: s.Locked}
	for _, p := range s.Players {
		server.Players = append(server.Players, api.Player{
			Slot: p.Slot, Name: p.Name, Team: p.Team, Target: s.Target,
			Base: p.Base, Recent: p.Recent, Added: p.Added, Stamped: p.Stamped, Reason: p.Reason,
		})
	}
	return server
}

func TestOnlyTheLineThatWorsenedIsAboveTheTarget(t *testing.T) {
	fiveASide := func(dansRTT api.Millis, why string) matchlog.Sample {
		s := teams(player("ann", 40, 0, team("red")), player("bob", 110, 0, team("red"), reason(why)),
			player("cho", 100, 0, team("red"), reason(why)), player("dan", dansRTT, 0, team("red"), reason(why)),
			player("eve", 60, 0, team("red")))
		for _, name := range []string{"fay", "gus", "hal", "ida", "jon"} {
			s.Players = append(s.Players, player(name, 12, 60, team("blue")))
		}
		return s
	}
	recovered := duel(player("ann", 110, 0, recent(46), reason("above_target")), bob)
	for want, samples := range map[string][2]matchlog.Sample{
		"Not level; team red, through dan above_target [dan]": {fiveASide(50, "slowest"), fiveASide(100, "above_target")},
		"Not level; ann below_target []":                      {duel(ann, bob), recovered},
	} {
		j := NewJudge(DefaultTolerance, true)
		play(j, 0, stretch{5, samples[0]}, stretch{5, samples[1]})
		server := serverOf(samples[1])
		j.Show(&server, samples[1])
		var above []string
		for _, p := range server.Players {
			if p.Reason == "above_target" {
				above = append(above, p.Name)
			}
		}
		if got := fmt.Sprint(named(*server.Judgement), " ", above); got != want || len(server.Warnings) != 1 {
			t.Errorf("got %s with the warnings %q, want %s", got, server.Warnings, want)
		}
	}
}

func TestTheVerdictNamesASecondConnectionAndAVaryingLine(t *testing.T) {
	atAnns := func(p *matchlog.Player) { p.Addr = ann.Addr }
	wifi := player("bob", 72, 0, func(p *matchlog.Player) { p.Varying = true })
	v := judge(stretch{10, duel(ann, wifi, player("cam", 12, 0, reason("exempt"), atAnns),
		player("dan", 12, 0, reason("exempt")))})
	const want = "bob's line varied by itself, and was judged on its mean: that jitter is the line's own. " +
		"The exempt client cam got its packets without delay, at the address of the player ann."
	if !strings.HasSuffix(Summary(v), "(10s of 10s). "+want) {
		t.Error(Summary(v))
	}
}

func TestAMatchThatAnEarlierReleaseSavedGoesOn(t *testing.T) {
	const saved = `{"continuous":true,"totals":{"tolerance_ms":5,"playing_ms":9000,"level_ms":4000},
		"open":[{"slot":1,"player":"bob","team":"","start":"2026-03-07T18:59:55Z","end":"2026-03-07T19:00:00Z",
		"rtt_ms":112,"gap_ms":40,"target_ms":72,"reason":"above_target"}],
		"latest":{"kind":"level"},"counted_to":"2026-03-07T19:00:00Z","bases":{"ip-ann ann":12}}`
	var j Judge
	if err := json.Unmarshal([]byte(saved), &j); err != nil {
		t.Fatal(err)
	}
	j.Finish(at(play(&j, 1, stretch{9, duel(ann, bob)})))
	if got := brief(j.Verdict()); got != "14/19; bob -5-0 40 apart above_target" {
		t.Error(got)
	}
}

func TestAMatchThatWasMostlyAdjustingIsNotLevel(t *testing.T) {
	v := judge(stretch{19, duel(player("ann", 12, 60, stamp(20), reason("ramping")), bob)}, stretch{6, duel(ann, bob)})
	if v.Level || len(v.Incidents) > 0 || !strings.HasPrefix(Headline(v), "Not level") || Share(v) != "24%" {
		t.Errorf("%s: %+v", Headline(v), v)
	}
}
