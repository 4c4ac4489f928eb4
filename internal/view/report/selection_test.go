package report

import (
	"slices"
	"strings"
	"testing"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

func TestAMatchListsOnlyTheLagsThatCanReachItsPlayers(t *testing.T) {
	records, match := final()
	lag := func(by, server, addr string) matchlog.Record {
		client := matchlog.Client{Addr: addr}
		return command(60, matchlog.CommandRecord{By: by, Action: matchlog.SetLag, Server: server, Client: client})
	}
	log := save(t, slices.Insert(records, 61,
		lag("alice", "", "ip-0"), lag("carol", "", "ip-9"), lag("dave", "ctf", "ip-0"), lag("erin", "duel", "ip-9"))...)
	wantText(t, render(t, Filter{Match: &match}, log), "alice", "erin", "!carol", "!dave")
	wantText(t, render(t, Filter{Server: "duel"}, log), "alice", "erin", "!carol", "!dave")
	wantText(t, render(t, Filter{}, log), "carol")
}

func TestAPartOfAFinishedMatchIsCalledAPart(t *testing.T) {
	records, _ := final()
	for _, log := range []string{save(t, records...), save(t, records[55:]...)} {
		wantText(t, render(t, Filter{To: at(65)}, log), "only a part of the match", "!has not ended", "100% of the playing")
		wantText(t, render(t, Filter{From: at(100)}, log), "only a part of the match")
		wantText(t, render(t, Filter{From: at(10), To: at(160)}, log), "!only a part", "90% of the playing")
	}
}

func TestAMatchIsCutShortOnlyIfTheNextAgentHasLostIt(t *testing.T) {
	records, _ := final()
	next := api.MatchRecord{ID: "next", Name: "final", Server: "duel", Start: at(510)}
	inMatch := func(s *matchlog.Sample) { s.Match = "final" }
	elsewhere := func(s *matchlog.Sample) { s.Server = "ctf" }
	const cut = "19:00:50 to 2026-03-07 19:01:09 UTC. The match was cut short"
	for name, test := range map[string]struct {
		after []matchlog.Record
		want  string
	}{
		"the server has no match": {[]matchlog.Record{sample(501)}, cut},
		"only matches are logged": {nil, cut},
		"the server is gone":      {samples(501, 502, elsewhere), cut},
		"another has its name": {append(
			[]matchlog.Record{command(510, matchlog.CommandRecord{Action: matchlog.MatchStart, Match: &next})},
			samples(510, 520, inMatch, nearAnn, farBob)...), cut},
		"it goes on": {append(samples(501, 502, elsewhere), samples(501, 505, inMatch, nearAnn, farBob)...), "!cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			boot := []matchlog.Record{command(500, matchlog.CommandRecord{By: "nextboot", Action: matchlog.Start})}
			log := save(t, slices.Concat(records[:71], boot, test.after)...)
			wantText(t, render(t, Filter{}, log), test.want)

			r, err := Read(t.Context(), []string{log}, Filter{Match: records[50].Command.Match})
			if err != nil {
				t.Fatal(err)
			}
			if test.want == cut {
				page := render(t, Filter{Match: &r.Matches[0]}, log)
				wantText(t, page, "cut short", "(19s of 19s)", "!nextboot", "!has not ended")
			}
		})
	}
}

func TestNoAddressIsShownUnlessAskedFor(t *testing.T) {
	const server = "play.example.org:27960"
	match := api.MatchRecord{ID: "aa", Name: "final at 192.0.2.1", Server: server, Start: at(0)}
	ann := equalized(0, "ann &192.0.2.2", 200, 0)
	ann.Addr = "2001:db8::3"
	ann.Note = "shares 192.0.2.4"
	bob := equalized(1, "TeamLiquid.Rapha", 72, 0)
	bob.Addr = "192.0.2.5"
	log := save(t, slices.Concat(
		[]matchlog.Record{command(0, matchlog.CommandRecord{Action: matchlog.MatchStart, Match: &match})},
		samples(0, 10, func(s *matchlog.Sample) {
			s.Server = server
			s.Match = match.Name
			s.Error = "lookup rcon.example.org on 192.0.2.6:53"
		}, ann, bob),
		samples(10, 11, func(s *matchlog.Sample) { s.Server = "vacant:27961" }),
		[]matchlog.Record{command(10, matchlog.CommandRecord{Action: matchlog.SetLag, Client: bob.Client})})...)

	for _, shown := range []bool{false, true} {
		r, err := Read(t.Context(), []string{log}, Filter{Addresses: shown})
		var all strings.Builder
		if err != nil || r.WritePage(&all) != nil || r.WriteJSON(&all) != nil {
			t.Fatal(err, all.String())
		}
		for _, secret := range []string{"192.0.2", "2001:db8", "example", "2796", "vacant"} {
			if strings.Contains(all.String(), secret) != shown {
				t.Errorf("with Addresses %v, %s in: %s", shown, secret, all.String())
			}
		}
	}
	wantText(t, render(t, Filter{}, log), "final at … On Server 1", "TeamLiquid.Rapha ip-1", "ann &… ip-2",
		"Nobody played on Server 2")
}
