package rcon

import (
	"os"
	"slices"
	"testing"

	"evenping/test/standin"
)

func TestSaySendsPlainTextOnly(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine standin.Engine) {
		server, client := connect(t, engine, password)
		if err := client.Say(t.Context(), password, `x"; quit`); err == nil {
			t.Error("a text with a command in it is accepted")
		}
		err := client.Say(t.Context(), password, "hi all")
		awaitUnanswered(t, client)
		want := `say "hi all"`
		if engine.Dialect == "battleye" {
			want = "say -1 hi all"
		}
		if sent := server.Record().Commands; err != nil || !slices.Equal(sent, []string{want}) {
			t.Errorf("got %v, and the server saw %q", err, sent)
		}
	})
}

func TestTheMapIsReadFromTheStatus(t *testing.T) {
	for file, want := range map[string]string{
		"quake3-live-map-change-1": "oa_dm2", "quake3-openjk": "mp/ffa3", "quake3-id132-newline-name": "q3dm6",
		"quake2-id": "q2dm1", "quake2-q2pro": "q2dm1", "goldsrc-basic": "de_dust2", "source-tf2": "pl_upward",
		"darkplaces-live-empty": "aggressor", "cod-cod4x": "mp_crash", "quakeworld-mvdsv": "", "cs2-basic": "",
	} {
		status, err := os.ReadFile("testdata/" + file + ".txt")
		if got := mapName(string(status)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", file, got, err)
		}
	}
}
