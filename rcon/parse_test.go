package rcon

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"evenping/test/standin"
)

// Described is what the tests need of a game's descriptor.
type Described struct {
	Engine
	Name, VariantOf string
	Aliases         []string
}

// RconGames are all games with rcon. Package game imports this one, so games_test.go fills them in from outside.
var RconGames []Described

func lookup(t testing.TB, name string) Engine {
	t.Helper()
	for _, g := range RconGames {
		if g.Name == name || slices.Contains(g.Aliases, name) {
			return g.Engine
		}
	}
	t.Fatalf("no game with rcon is called %q", name)
	return Engine{}
}

type sample struct {
	name, text, want string
	game             Engine
}

func readSample(t testing.TB, name string) sample {
	t.Helper()
	text, textErr := os.ReadFile("testdata/" + name + ".txt")
	want, wantErr := os.ReadFile("testdata/" + name + ".want")
	if err := errors.Join(textErr, wantErr); err != nil {
		t.Fatal(err)
	}
	family, _, _ := strings.Cut(name, "-")
	return sample{name: name, text: string(text), want: string(want), game: lookup(t, family)}
}

func samples(t testing.TB) (all []sample) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, path := range paths {
		all = append(all, readSample(t, strings.TrimSuffix(filepath.Base(path), ".txt")))
	}
	return all
}

// measured prints rows as a .want file has them.
func measured(rows []Row) string {
	var b strings.Builder
	for _, row := range rows {
		if row.Skip == "" {
			fmt.Fprintf(&b, "%s %d\n", row.Addr, row.Ping.Milliseconds())
		}
	}
	return b.String()
}

// wantMeasured is what measured must say of an engine's players.
func wantMeasured(engine standin.Engine, players []standin.Player) string {
	var rows []Row
	for _, p := range players {
		if engine.NoPorts {
			p.Addr = netip.AddrPortFrom(p.Addr.Addr(), 0)
		}
		if !p.Bot {
			rows = append(rows, Row{Addr: p.Addr, Ping: p.Ping})
		}
	}
	return measured(rows)
}

func countUnreadable(rows []Row) int {
	return len(slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return row.Skip != Unreadable }))
}

func TestEachGameHasSamplesAndReadsThem(t *testing.T) {
	all := samples(t)
	for _, g := range RconGames {
		prefix := g.Name
		if g.VariantOf != "" {
			prefix = g.VariantOf + "-" + prefix
		}
		var withPlayers int
		for _, s := range all {
			if s.name != prefix && !strings.HasPrefix(s.name, prefix+"-") {
				continue
			}
			if rows, err := g.Parse([]byte(s.text)); err != nil || measured(rows) != s.want {
				t.Errorf("%s as %s: got %+v, %v; want\n%s", s.name, g.Name, rows, err, s.want)
			}
			if s.want != "" {
				withPlayers++
			}
		}
		if withPlayers == 0 {
			t.Errorf("%s has no sample with players: save its reply to status as rcon/testdata/%[2]s-basic.txt, "+
				"and a line `ADDRESS:PORT PING_MS` for each player as %[2]s-basic.want", g.Name, prefix)
		}
	}
}

func TestSamplesReadRightHoweverTheyWereSaved(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(strings.ToValidUTF8(text, "?")))
			return text
		}
	}
	for how, save := range map[string]func(string) string{
		"as sent":           strings.Clone,
		"BOM and CRLF":      func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16":            utf16(unicode.LittleEndian),
		"UTF-16 big-endian": utf16(unicode.BigEndian),
		"with headers":      func(text string) string { return quakePrint + text[:50] + quakePrint + text[50:] + "\x00" },
		"BOM and headers":   func(text string) string { return "\ufeff" + quakePrint + text },
		"with a blank line": func(text string) string { return text + "\n" },
	} {
		for _, s := range samples(t) {
			rows, err := s.game.Parse([]byte(save(s.text)))
			if err != nil || measured(rows) != s.want || countUnreadable(rows) > 0 {
				t.Errorf("%s %s: got %+v, %v", s.name, how, rows, err)
			}
		}
	}
}

func describe(rows []Row) (lines []string) {
	for _, row := range rows {
		line := fmt.Sprintf("%d %s", row.Slot, row.Name)
		if row.Skip != "" {
			line += ": " + string(row.Skip)
		}
		if row.Spectator {
			line += ": spectator"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestRowsKeepTheirSlotsNamesAndReasons(t *testing.T) {
	for name, want := range map[string]string{
		"quake3-id132-basic": "0 Gravel: bot|1 RedFox|2 two words|3 Joiner: connecting|" +
			"4 : gone|5 Loading: no_ping|7 SameNat",
		"quake3-id132-newline-name": "0 Honest|1 a?  9     0  400 b|2 c??d|3 Last",
		"quake3-quake3e": "0 Amber Owl|1 Primed: connecting|2 Joiner: connecting|" +
			"3 Gravel: bot|4 Six|5 Gone: gone",
		"quake3-openjk":     "0 Padawan|1 Gravel: bot|2 Joiner: connecting|3 a very long nam",
		"quake2-id":         "0 Railer|1 Joiner: connecting|2 two words 12|3 : gone|4 Modem",
		"et-legacy-basic":   "0 Medic!|1 [BOT]Gravel: bot|2 Joiner: connecting|3 Gone: gone|4 field ops",
		"cod-cod4x":         "0 RedFox|1 bot0: bot|2 Primed: connecting|3 Six 66|4 Joiner: connecting",
		"goldsrc-basic":     "12 Al|13 Gravel: bot|14 HLTV Proxy: tv|15 two words|16 LanGuy",
		"goldsrc-xash3d":    "0 Al|1 Joiner: connecting|2 two words",
		"source-csgo":       "45 GOTV: tv|4 Al|224 Gravel: bot|30 Joiner ;): connecting|194 two words",
		"source-tf2-fakeip": "3 Relayed: relayed|4 Direct",
		"cs2-basic":         "0 Gravel: bot|2 Al|3 Joiner: connecting|4 two words",
		"darkplaces-status1": "1 Green|2 [BOT]Gravel: bot|" +
			"3 spectating 203.0.113.66:26000: spectator|12 two words",
		"battleye-basic":   "0 Al|1 two words|3 Joiner: connecting|4 Waiting|12 Fresh: no_ping",
		"rust-basic":       `1 Al|2 two "words" ✪|3 Fresh: no_ping`,
		"quakeworld-mvdsv": "7 al rocket|128 proxied|129 joiner: connecting|130 203.0.113.66: spectator",
	} {
		s := readSample(t, name)
		rows, _ := s.game.Parse([]byte(s.text))
		if diff := cmp.Diff(strings.Split(want, "|"), describe(rows)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestACutReplyIsNeverASmallerTable(t *testing.T) {
	for _, s := range samples(t) {
		for n := range len(s.text) {
			rows, err := s.game.Parse([]byte(s.text[:n]))
			if !strings.HasPrefix(s.want, measured(rows)) {
				t.Errorf("%s cut to %d bytes gives a wrong row: %v", s.name, n, rows)
			}
			// Only their transport can tell where these layouts end.
			hasNoEndMark := strings.HasPrefix(s.name, "source-tf2") ||
				s.name == "cod-iw7-no-blank-line" || s.name == "cod-h1mod-basic"
			betweenRows := strings.HasSuffix(s.text[:n], "\n") || s.text[n] == '\n'
			if hasNoEndMark && betweenRows {
				continue
			}
			if !errors.Is(err, ErrMissed) && (err != nil || measured(rows) != s.want) {
				t.Errorf("%s cut to %d bytes: got %v, %v", s.name, n, rows, err)
				break
			}
		}
	}
}

func TestAnotherDialectsReplyIsRefused(t *testing.T) {
	// The first of each pair is meant to read the second's tables.
	sharesLayout := []string{"mohaa quake3", "unvanquished quake3"}
	for _, dialect := range []string{"cod", "blackops", "boiii", "h1mod"} {
		sharesLayout = append(sharesLayout, dialect+" cod", dialect+" quake3")
	}
	all := samples(t)
	for _, g := range RconGames {
		for _, s := range all {
			ours := g.Dialect
			theirs := s.game.Dialect
			if ours == theirs || slices.Contains(sharesLayout, ours+" "+theirs) {
				continue
			}
			if rows, err := g.Parse([]byte(s.text)); !errors.Is(err, ErrWrongGame) {
				t.Errorf("%s as %s: got %v, %v", s.name, g.Name, rows, err)
			}
		}
	}
}

// Each case changes the first row of a stand-in's table: player 0, at 198.51.100.1:27000 with a ping of 10.
func TestRowsThatNoSampleShows(t *testing.T) {
	const addr = "198.51.100.1:27000"
	for _, c := range []struct{ engine, from, to, want string }{
		{"quake3", addr + "    ", "[2001:db8:1:2::10]:27960", "[2001:db8:1:2::10]:27960"},
		{"quake3", addr, "::ffff:192.0.2.100", "192.0.2.100:0"},
		{"quake3", addr, "somewhere.example.", "unreadable"},
		{"ioquake3", "198.51.100.1    ", "fe80::1%eth0    ", "[fe80::1]:0"},
		{"etlegacy", "  10 ", "DEMO ", "bot"},
		{"etlegacy", addr, "[2001:db8:1111:2222::10]:27960", "[2001:db8:1111:2222::10]:27960"},
		{"quake2", "  10 ", " 999 ", addr},
		{"quake2", "  10 ", "9999 ", "no_ping"},
		{"r1q2", "  10 ", "DNLD ", "connecting"},
		{"q2pro", addr, "<unspecified>     ", "bot"},
		{"cod2", "100001", "1000000001", addr},
		{"cod2", addr, "198.51.100.1:4294935211", "198.51.100.1:33451"},
		{"cod2", addr, "00000000.000000000000:0", "bot"},
		{"cod4x", "  10 ", "  -1 ", "no_ping"},
		{"hlds", " " + addr, "", "local"},
		{"hlds", "12:33   10", "00:01    0", "no_ping"},
		{"hlds", "12:33   10", "12:33    0", addr},
		{"hlds", "STEAM_0:1:1000001", "STEAM_ID_PENDING", addr},
		{"xash3d", "      10", "Zombie  ", "gone"},
		{"xash3d", "      10", "Connect ", "connecting"},
		{"xash3d", "0.21", "1\t192.0.2.66\t 400", "198.51.100.1:0"},
		{"tf2", addr, "loopback", "local"},
		{"csgo", addr, "loopback:0", "local"},
		{"csgo", addr, "169.254.3.4:5", "relayed"},
		{"cs2", "   0    00:43", "65280    00:43", addr},
		{"cs2", addr, "169.254.3.4:5", "relayed"},
		{"cs2", "    active 786432", "connecting 786432", "connecting"},
		{"darkplaces", "10  0:12:33    7  #1   ^7player 0", " 0  0:00:00 -666  #1   ^7unconnected", "connecting"},
		{"darkplaces", addr, "local", "local"},
		{"darkplaces", "   10  0:12", " 9999  0:12", "no_ping"},
		{"mvdsv", "198.51.100.1 ", "dsl.example.net ", "unreadable"},
		{"mvdsv", "  10 ", "9999 ", "no_ping"},
		{"mvdsv", " \nplayer 1", " \nZOMBIE\nplayer 1", "gone"},
	} {
		engine := standin.Named(c.engine)
		text := engine.Status(standin.Players(2))
		rows, err := lookup(t, engine.Game).Parse([]byte(strings.Replace(text, c.from, c.to, 1)))
		if err != nil || !strings.Contains(text, c.from) || len(rows) != 2 || rows[1].Skip != "" {
			t.Errorf("%+v: got %+v, %v", c, rows, err)
		} else if got := string(rows[0].Skip); got != c.want && (got != "" || rows[0].Addr.String() != c.want) {
			t.Errorf("%+v: got %+v", c, rows[0])
		}
	}
}

func TestAnUnreadableRowIsCountedAndCostsNoOther(t *testing.T) {
	for _, engine := range standin.Engines {
		players := standin.Players(3)
		lines := strings.Split(engine.Status(players), "\n")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "player 1") })
		lines[i] = "a line that no engine would ever print in its table"
		if engine.Dialect == "webrcon" {
			lines[i] = `"DisplayName": 7,`
		}
		rows, err := lookup(t, engine.Game).Parse([]byte(strings.Join(lines, "\n")))
		others := slices.Delete(players, 1, 2)
		if err != nil || countUnreadable(rows) == 0 || measured(rows) != wantMeasured(engine, others) {
			t.Errorf("%s: got %+v, %v", engine.Name, rows, err)
		}
	}
}

func TestATruncatedRowDoesNotSwallowTheNext(t *testing.T) {
	for _, name := range []string{"quake3", "ioquake3", "et", "quake2", "cod2", "hlds", "tf2"} {
		engine := standin.Named(name)
		players := standin.Players(3)
		players[1].Name = "what is left of a row~"
		truncated, rest, _ := strings.Cut(engine.Status(players), "~")
		rows, err := lookup(t, engine.Game).Parse([]byte(truncated + rest[strings.IndexByte(rest, '\n'):]))
		others := slices.Delete(players, 1, 2)
		if err != nil || countUnreadable(rows) != 1 || measured(rows) != wantMeasured(engine, others) {
			t.Errorf("%s: got %+v, %v", name, rows, err)
		}
	}
}

func TestAnAbsurdReplyIsRefusedByName(t *testing.T) {
	for _, engine := range standin.Engines {
		g := lookup(t, engine.Game)
		rows, err := g.Parse([]byte(engine.Status(standin.Players(255))))
		if err != nil || len(rows) != 255 {
			t.Errorf("%s with 255 players: got %d, %v", engine.Name, len(rows), err)
		}
		_, err = g.Parse([]byte(engine.Status(standin.Players(maxRows + 1))))
		if !errors.Is(err, errTooMany) {
			t.Errorf("%s with too many: got %v", engine.Name, err)
		}
		if _, err := g.Parse(make([]byte, MaxReply+1)); !errors.Is(err, errTooLong) {
			t.Errorf("%s too long: got %v", engine.Name, err)
		}
	}
}

func TestNoNameForgesAPlayerOrAPing(t *testing.T) {
	pieces := []string{
		"\n", "\n\n", " ", "     ", "\t", `"`, "'", "/", "-", "^7", "^1^1^1", "^", "é", "\xff", "\x1b[2J",
		"^7 1.2.3.4 1\n", "^7 1.2.3.4   25000\n", " 9 0 400 ", " 0 1.2.3.4:5 6", "bot", "999", "\t1.2.3.4\n",
		" (s)", "CONNECTING", "1.2.3.4",
		"\" BOT active\n", "\" 1 BOT 0 0:00 0 0\n", "\" U 0:00 9 0 active 1.1.1.1:1\n",
		"\" 1 U 0 0:00 9 0 1.1.1.1:1\n", `#9 "`,
		"\n#end\n", "\n1 users\n", "'\n9 0 9 0 active 1 1.1.1.1:1 '", `rcon from "`,
	}
	for _, engine := range standin.Engines {
		g := lookup(t, engine.Game)
		t.Run(engine.Name, rapid.MakeCheck(func(t *rapid.T) {
			players := standin.Players(3)
			for i := range players {
				name := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "pieces"), "")
				if engine.Forbidden != "" {
					name = strings.ReplaceAll(name, engine.Forbidden, "")
				}
				players[i].Name = name[:min(len(name), engine.MaxName)]
				players[i].Bot = rapid.IntRange(0, 4).Draw(t, "bot") == 4
			}
			text := engine.Status(players)
			if rows, err := g.Parse([]byte(text)); err != nil || measured(rows) != wantMeasured(engine, players) {
				t.Fatalf("got %+v, %v from\n%s", rows, err, text)
			}
		}))
	}
}
