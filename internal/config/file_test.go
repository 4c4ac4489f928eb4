package config

import (
	"strings"
	"testing"
)

func TestACharacterThatOnlyLooksRightIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"max_ping\u00a0= 100":             "a special space (U+00A0)",
		"max_ping =\u00a0100":             "a special space (U+00A0)",
		"\u00a0\u00a0max_ping = 100":      "a special space (U+00A0)",
		"max_ping = 100\u202f# a remark":  "a special space (U+202F)",
		"max_ping = \"100ms\"\u00a0":      "a special space (U+00A0)",
		"\u3000":                          "a special space (U+3000)",
		"[game.et]\u00a0":                 "a special space (U+00A0)",
		"max_ping\u200b = 100":            "an invisible character (U+200B)",
		"\ufeffmax_ping = 100":            "an invisible character (U+FEFF)",
		"max_ping = \u201c100ms\u201d":    "a curly quote (U+201C)",
		"max_ping = \"100ms\u201d":        "a curly quote (U+201D)",
		"password = \u2018h\u00fcnter2'":  "a curly quote (U+2018)",
		"max_ping = 100ms # it\u2019s ok": "text and times go in quotes",
	} {
		_, err := load(t, duel+line+"\n")
		if err == nil || !strings.HasPrefix(err.Error(), "e.toml:6: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", line, err, want)
		} else if strings.Contains(err.Error(), "nter2") {
			t.Errorf("%q: the error has the value: %v", line, err)
		}
	}
}

func TestANoBreakSpaceInAValueIsASpace(t *testing.T) {
	s := mustLoad(t, duel+"max_ping = \"90\u00a0ms\u00a0\"\nramp = \"linear\"\nramp_rate = \"5\u202fms/s\"").Servers[0]
	if s.MaxPing != 90*ms || s.RampRate != 5*ms {
		t.Errorf("%+v", s.Tuning)
	}
}
