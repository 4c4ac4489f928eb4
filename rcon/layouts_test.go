package rcon

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/test/standin"
)

func TestUnusualLayoutsKeepTheirSlotsNamesAndReasons(t *testing.T) {
	for name, want := range map[string]string{
		"cod-blackops-glued-lastmsg":        "0 democlient: bot|1 Wren|5 Moss",
		"cod-blackops-glued-negative-port":  "2 Quill 9|3 Fern",
		"cod-bo3-address-suffix":            "0 Wren|1 two words",
		"cod-iw7-no-blank-line":             "0 Wren|1 Tinbot: bot|2 two words",
		"cod-boiii-basic":                   "0 Wren|1 Tinbot: bot|2 two words",
		"cod-h1mod-basic":                   "0 Wren|1 Joiner: connecting|2 two words",
		"cs2-deadlock-basic":                "1 Wren|2 Moss: relayed|3 Tinbot: bot",
		"quake2-warsow-spectator-and-relay": "0 Wren|1 Watcher: spectator|2 Moss: relayed",
		"quake3-jk2mv-basic":                "0 Padawan|1 Tinbot: bot|2 Joiner: connecting|3 a very long nam",
		"quake3-openmohaa-basic":            "0 Sgt. Wren|1 Joiner: connecting|2 *** Blank Name #0002 ***",
		"quake3-worldofpadman-spectator":    "0 Wren|1 Watcher: spectator",
		"cod-teknomw3-tabs":                 "0 Wren|1 two words",
		"cs2-sourcetv-block":                "0 SourceTV: tv|2 Wren|3 Moss",
		"cs2-steam-relay-id":                "2 Wren: relayed|3 Moss",
		"cs2-trailing-spaces":               "2 Wren|3 two words",
		"goldsrc-xash-019":                  "1 Wren|2 Joiner: connecting|3 two words",
		"quake2-warfork":                    "0 Wren|1 Tinbot: bot|2 two words",
		"cs2-deadlock-own-lines":            "1 Wren|2 Moss: relayed|3 Tinbot: bot",
		"quake2-warsow-no-rate":             "0 Wren|1 Joiner: connecting|2 two words: spectator",
		"quake2-warsow":                     "0 Wren|1 Moss|2 two words",
		"quake3-unvanquished":               "0 Wren|1 Joiner: connecting|2 Tinbot: bot|3 two words",
		"quake3-wop15-team":                 "0 Tinbot: bot|1 Wren|2 two words",
		"quake3-wop17-unnamed-team":         "0 Wren|1 Joiner: connecting|2 Moss",
		"source-tf2-plugin-list":            "2 SourceTV: tv|4 Wren|5 Moss",
	} {
		s := readSample(t, name)
		rows, _ := s.game.Parse([]byte(s.text))
		if diff := cmp.Diff(strings.Split(want, "|"), describe(rows)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestALastmsgThatCannotBeSplitFromTheAddressIsUnreadable(t *testing.T) {
	s := readSample(t, "cod-blackops-glued-lastmsg")
	for _, glued := range []string{"50203.0.113.7", "198.51.100.7"} { // the second may be 1 and 98.51.100.7
		rows, err := s.game.Parse([]byte(strings.Replace(s.text, "0203.0.113.7", glued, 1)))
		if err != nil || countUnreadable(rows) != 1 {
			t.Errorf("%s: got %+v, %v", glued, rows, err)
		}
	}
}

func TestTextAfterATableIsNoRow(t *testing.T) {
	const sourceTV = "--- SourceTV[0] Status ---\n# userid name uniqueid connected ping loss state rate adr\n" +
		"#  2 1 \"viewer\" STEAM_1:1:9 39:44 300 0 active 196608 192.0.2.9:27005\n#end\n"
	players := standin.Players(2)
	for _, engine := range standin.Engines {
		if engine.Name == "h1mod" {
			continue // nothing tells its table from what follows
		}
		trailers := []string{"Loaded plugins:\n-----\n0: \"Example\"\n", "admin@box:~$ "}
		if engine.Name == "csgo" || engine.Name == "cs2" {
			trailers = append(trailers, sourceTV)
		}
		for _, trailer := range trailers {
			rows, err := lookup(t, engine.Game).Parse([]byte(engine.Status(players) + trailer))
			if err != nil || len(rows) != len(players) || measured(rows) != wantMeasured(engine, players) {
				t.Errorf("%s and %q: got %+v, %v", engine.Name, trailer, rows, err)
			}
		}
	}
}

func TestAServerWhoseRowsAreAllUnreadableIsAnError(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine standin.Engine) {
		players := standin.Players(3)
		players[1].Addr = netip.AddrPort{} // which prints as words
		players[2].Addr = netip.AddrPort{}
		players[0].Bot = true
		if engine.Dialect == "battleye" { // it lists no bots
			players[0].Addr = netip.AddrPort{}
		}
		server, client := connect(t, engine, password)
		server.SetPlayers(players...)
		if rows, err := client.Poll(t.Context(), password); !errors.Is(err, ErrUnreadable) || rows != nil {
			t.Errorf("Poll: got %+v, %v", rows, err)
		}
		rows, err := client.engine.Parse([]byte(engine.Status(players[1:])))
		if !errors.Is(err, ErrUnreadable) || rows != nil {
			t.Errorf("Parse: got %+v, %v", rows, err)
		}
	})
}

func TestRowsOfAnUnknownShapeDoNotPassForTextAfterTheTable(t *testing.T) {
	empty := standin.Named("tf2").Status(nil)
	for text, want := range map[string]error{
		empty + "Wren 57 198.51.100.10:27005\n":                                        ErrUnreadable,
		empty + "# Wren 57\n":                                                          ErrUnreadable,
		"players : 1 humans, 0 bots (24 max)\n" + empty + "Wren 57\n":                  ErrUnreadable,
		"players : 0 humans, 0 bots (24 max)\n" + empty + "Loaded plugins:\n":          nil,
		strings.Replace(standin.Named("csgo").Status(nil), "#end", "Wren 57\n#end", 1): ErrUnreadable,
	} {
		if rows, err := lookup(t, "source").Parse([]byte(text)); !errors.Is(err, want) || len(rows) > 0 {
			t.Errorf("got %+v, %v from\n%s", rows, err, text)
		}
	}
}

func TestDeadlocksOwnLinesAreNoRowsButADamagedRowStillCounts(t *testing.T) {
	const (
		header = "  id     time ping loss      state   rate adr name\n"
		wren   = "   1    12:40   28    0     active 786432 198.51.100.10:61001 'Wren'\n"
		own    = "GameState: 7\nLv Name\n12 Wren\n\n"
	)
	for name, c := range map[string]struct {
		humans, rows int
		table        string
		err          error
	}{
		"after a row":              {humans: 1, table: wren + own, rows: 1},
		"on an empty server":       {table: own},
		"after a damaged row":      {humans: 2, table: wren + "   2    12:40\n" + own, rows: 2},
		"in the place of a player": {humans: 1, table: own, err: ErrUnreadable},
	} {
		text := fmt.Sprintf("players  : %d humans, 0 bots (12 max)\n%s%s#end\n", c.humans, header, c.table)
		if rows, err := lookup(t, "deadlock").Parse([]byte(text)); len(rows) != c.rows || !errors.Is(err, c.err) {
			t.Errorf("%s: got %+v, %v", name, rows, err)
		}
	}
}

func TestASavedReplyWithoutItsBlankLineGivesItsRowsAndAWarning(t *testing.T) {
	text, textErr := os.ReadFile("testdata/unterminated/quake3-paste-no-blank-line.txt")
	want, wantErr := os.ReadFile("testdata/unterminated/quake3-paste-no-blank-line.want")
	if err := errors.Join(textErr, wantErr); err != nil {
		t.Fatal(err)
	}
	quake3 := lookup(t, "quake3")
	if rows, err := quake3.Parse(text); !errors.Is(err, ErrUnterminated) || measured(rows) != string(want) {
		t.Errorf("got %+v, %v", rows, err)
	}
	for cut := 1; cut < 40; cut++ {
		if rows, err := quake3.Parse(text[:len(text)-cut]); !errors.Is(err, errCut) || rows != nil {
			t.Errorf("without %d more bytes: got %+v, %v", cut, rows, err)
		}
	}

	players := standin.Players(3)
	for _, name := range []string{"quake3", "ioquake3", "openjk", "etlegacy", "quake2", "cod4x", "xash3d", "mvdsv"} {
		engine := standin.Named(name)
		rows, err := lookup(t, engine.Game).Parse([]byte(strings.TrimSuffix(engine.Status(players), "\n")))
		if !errors.Is(err, ErrUnterminated) || measured(rows) != wantMeasured(engine, players) {
			t.Errorf("%s: got %+v, %v", name, rows, err)
		}
	}
}

func TestAPollNeedsTheBlankLine(t *testing.T) {
	t.Parallel()
	client, _ := serve(t, func(int, string) []string { return []string{strings.TrimSuffix(ioq3(2), "\n")} })
	if rows, err := client.Poll(t.Context(), password); !errors.Is(err, errCut) || rows != nil {
		t.Errorf("got %+v, %v", rows, err)
	}
}

func TestSamplesArePolledWithoutWaiting(t *testing.T) {
	for name, header := range map[string]string{
		"cod-h1-nobody": quakePrint, "cod-iw7-no-blank-line": quakePrint, "quake3-unvanquished": quakePrint,
		"goldsrc-won-users": goldsrcPrint,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := readSample(t, name)
			client, _ := serveRaw(t, s.game, func(_ int, request string) []string {
				if strings.Contains(request, "challenge") {
					return []string{outOfBand + "challenge rcon 1\n"}
				}
				return []string{header + s.text}
			})
			began := time.Now()
			if rows := mustPoll(t, client); measured(rows) != s.want || time.Since(began) >= replyTimeout {
				t.Errorf("got %+v after %s", rows, time.Since(began))
			}
		})
	}
}

// An engine with the same header as H1-Mod's may split its reply, by chance between two rows.
func TestAFullDatagramWithoutABlankLineIsNotTakenForTheWholeReply(t *testing.T) {
	t.Parallel()
	text := standin.Named("iw4x").Status(standin.Players(12))
	first := text[:strings.LastIndexByte(text[:1007], '\n')+1]
	client, _ := serveRaw(t, lookup(t, "cod"), func(n int, _ string) []string {
		if n == 1 {
			return []string{quakePrint + first, quakePrint + text[len(first):]}
		}
		return []string{quakePrint + first}
	})
	for _, want := range []int{12, 0, 8} { // the smaller table is believed the second time
		rows, err := client.Poll(t.Context(), password)
		if len(rows) != want || errors.Is(err, ErrMissed) != (want == 0) {
			t.Fatalf("got %d rows, %v; want %d", len(rows), err, want)
		}
	}
}

func TestAClientWithoutAChannelHasNoAddress(t *testing.T) {
	for _, address := range []string{"0unknown", "0 0.0.0.0:0"} {
		text := "  id     time ping loss      state   rate adr name\n" +
			"   5 [NoChan]    0    0 challenging      " + address + " ''\n#end\n"
		rows, err := lookup(t, "cs2").Parse([]byte(text))
		if err != nil || len(rows) != 1 || rows[0].Skip != Connecting || rows[0].Addr.IsValid() {
			t.Errorf("%s: got %+v, %v", address, rows, err)
		}
	}
}
