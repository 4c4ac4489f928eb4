package rcon

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"evenping/test/standin"
)

func TestEachRelativeHasItsOwnFraming(t *testing.T) {
	for _, c := range []struct{ game, sample, request, header string }{
		{"openmohaa", "quake3-openmohaa-basic", "\x02rcon hunter2-right status", "\x01print\n"},
		{"boiii", "cod-boiii-basic", "rcon hunter2-right status", "print "},
	} {
		s := readSample(t, c.sample)
		client, _ := serveRaw(t, lookup(t, c.game), func(_ int, request string) []string {
			if request != outOfBand+c.request {
				t.Errorf("%s sends %q", c.game, request)
			}
			return []string{outOfBand + c.header + s.text}
		})
		if rows := mustPoll(t, client); measured(rows) != s.want {
			t.Errorf("%s: got %+v", c.game, rows)
		}
		if rows, err := client.engine.Parse([]byte(outOfBand + c.header + s.text)); measured(rows) != s.want {
			t.Errorf("%s, saved with its header: got %+v, %v", c.game, rows, err)
		}
	}
}

func TestBOIIIsSilenceMayMeanAWrongPassword(t *testing.T) {
	t.Parallel()
	_, client := connect(t, standin.Named("boiii"), password)
	_, err := client.Poll(t.Context(), "hunter2-wrong")
	wantCause(t, "a wrong password", err, ErrSilent, "wrong password")
	mustPoll(t, client)
}

// With eight players, the reply is as long as the first datagram of another engine's.
func TestAClientThatNeverSplitsItsReplyIsBelievedAtOnce(t *testing.T) {
	server, client := connect(t, standin.Named("h1mod"), password)
	for n := range 19 {
		server.SetPlayers(standin.Players(n)...)
		if rows := mustPoll(t, client); len(rows) != n {
			t.Errorf("%d players: got %+v", n, rows)
		}
	}
}

func TestSpectatorsAreToldApartWhereATableShowsThem(t *testing.T) {
	players := standin.Players(3)
	players[1].Spectator = true
	wop15 := strings.Replace(readSample(t, "quake3-wop15-team").text, "12    1", "12    3", 1)
	for _, c := range []struct{ game, text string }{
		{"wop", standin.Named("padman").Status(players)},
		{"wop", wop15},
		{"warfork", standin.Named("warfork").Status(players)},
	} {
		rows, err := lookup(t, c.game).Parse([]byte(c.text))
		var spectators []bool
		for _, row := range rows {
			spectators = append(spectators, row.Spectator)
		}
		if !slices.Equal(spectators, []bool{false, true, false}) {
			t.Errorf("%s: got %+v, %v", c.game, rows, err)
		}
	}
}

func TestTeamsAreReadAsUnvanquishedPrintsThem(t *testing.T) {
	server, client := connect(t, standin.Named("unvanquished").WithoutRateLimit(), password)
	if teams, _, err := client.askTeams(t.Context(), password); teams != nil || err != nil {
		t.Errorf("without the variable: got %v, %v", teams, err)
	}
	server.Set("P", "10-2--")
	teams, _, err := client.askTeams(t.Context(), password)
	if fmt.Sprint(teams) != "map[0:aliens 3:humans]" || err != nil {
		t.Errorf("got %v, %v", teams, err)
	}
}

func TestUnvanquishedTakesAPercentSignButNoBackslash(t *testing.T) {
	g := lookup(t, "unvanquished")
	if g.CheckPassword("100%") != nil || g.CheckPassword(`back\slash`) == nil {
		t.Errorf("got %v and %v", g.CheckPassword("100%"), g.CheckPassword(`back\slash`))
	}
}
