package rcon

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/standin"
)

// wantCause checks that an error names its cause, and does not blame the choice of game.
func wantCause(t *testing.T, what string, err, kind error, cause string) {
	t.Helper()
	if !errors.Is(err, kind) || errors.Is(err, ErrWrongGame) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got %v, want %q", what, err, cause)
	}
}

func TestARefusedSampleNamesItsCause(t *testing.T) {
	causes := map[string]struct {
		kind error
		text string
	}{
		"cod-h1-wrong-password":              {ErrRefused, "password"},
		"quake3-unvanquished-wrong-password": {ErrRefused, "password"},
		"goldsrc-bad-challenge":              {ErrMissed, "challenge"},
		"goldsrc-no-challenge":               {ErrMissed, "challenge"},
		"cs2-status-json":                    {ErrMissed, "status_json"},
		"source-tf2-client-no-adr":           {ErrMissed, "no addresses"},
		"source-tf2-console-timestamps":      {ErrMissed, "console log"},
	}
	paths, err := filepath.Glob("testdata/refused/*.txt")
	if err != nil || len(paths) != len(causes) {
		t.Fatalf("%d samples for %d causes: %v", len(paths), len(causes), err)
	}
	for name, cause := range causes {
		text, err := os.ReadFile("testdata/refused/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		family, _, _ := strings.Cut(name, "-")
		_, err = lookup(t, family).Parse(text)
		wantCause(t, name, err, cause.kind, cause.text)
	}
}

func TestWhatIsNoReplyFromTheServerNamesItsCause(t *testing.T) {
	status := func(engine string) string { return standin.Named(engine).Status(standin.Players(2)) }
	withoutAddresses := strings.NewReplacer(" 198.51.100.1:27000", "", " 198.51.100.2:27997", "").Replace
	fromAClient := func(engine string) string { return strings.Replace(withoutAddresses(status(engine)), " adr", "", 1) }
	logged := func(engine string) string { return strings.ReplaceAll(status(engine), "\n", "\n[20:01:02] ") }

	for _, c := range []struct{ game, text, cause string }{
		{"csgo", fromAClient("csgo"), "no addresses"},
		{"cs2", fromAClient("cs2"), "no addresses"},
		{"goldsrc", withoutAddresses(status("hlds")), "no addresses"},
		{"quake3", outOfBand + "statusResponse\n\\mapname\\q3dm6\n0 48 \"Wren\"\n", "getstatus"},
		{"cod", "statusResponse\n\\mapname\\mp_crash\n", "getstatus"},
		{"cs2", logged("cs2"), "console log"},
		{"goldsrc", logged("hlds"), "console log"},
		{"quake3", logged("ioquake3"), "console log"},
		{"quake2", logged("quake2"), "console log"},
		{"quake3", "", "empty"},
		{"source", "\r\n", "empty"},
	} {
		_, err := lookup(t, c.game).Parse([]byte(c.text))
		wantCause(t, c.game+" "+c.text, err, ErrMissed, c.cause)
	}
}

func TestARefusalOverTheNetworkNamesItsCause(t *testing.T) {
	for _, c := range []struct {
		game, datagram string
		kind           error
		cause          string
	}{
		{"cod", quakePrint + "Invalid rcon password", ErrRefused, "password"},
		{"quake3", outOfBand + "error\nBad password", ErrRefused, "password"},
		{"quake3", outOfBand + "error\nrcon.server.password not set", ErrNoPassword, "rcon.server.password"},
		{"quake3", outOfBand + "error\nWeak security", ErrRefused, "rcon.server.secure"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			client, _ := serveRaw(t, lookup(t, c.game), func(int, string) []string { return []string{c.datagram} })
			_, err := client.Poll(t.Context(), password)
			wantCause(t, c.datagram, err, c.kind, c.cause)
		})
	}
}

func TestEachFormOfAStaleChallengeIsRenewed(t *testing.T) {
	for _, rejection := range []string{"lBad challenge.\n", "9Bad challenge.\n", "9No challenge for your address.\n"} {
		t.Run(rejection, func(t *testing.T) {
			t.Parallel()
			client, _ := serveRaw(t, lookup(t, "goldsrc"), func(n int, request string) []string {
				switch {
				case n == 1:
					return []string{outOfBand + "challenge rcon 1\n"}
				case strings.Contains(request, "challenge"):
					return []string{outOfBand + "challenge rcon 2\n"}
				case strings.Contains(request, "rcon 2 "):
					return []string{goldsrcPrint + standin.Named("hlds").Status(nil)}
				}
				return []string{outOfBand + rejection + "\x00"}
			})
			mustPoll(t, client)
		})
	}
}
