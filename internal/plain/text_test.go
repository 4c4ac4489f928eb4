package plain

import (
	"cmp"
	"testing"
)

// In these tables, an empty result means that the text stays as it is.
func wantTexts(t *testing.T, change func(string) string, table map[string]string) {
	t.Helper()
	for text, want := range table {
		if got := change(text); got != cmp.Or(want, text) {
			t.Errorf("%+q became %+q", text, got)
		}
	}
}

func TestInvisibleCharactersStayOnlyWhereTheyShapeTheText(t *testing.T) {
	wantTexts(t, Text, map[string]string{
		"👨\u200d👩\u200d👧 🏳\ufe0f\u200d🌈 👩🏽\u200d🚀":                      "",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f": "",
		"می\u200cروم \U0001fae9":                                        "",
		"an\u200dn é\u200dé":                                            "an?n é?é",
		"\u200d👩\u200d\u200d👧\u200d":                                    "?👩??👧?",
		"a\U000e0067\U000e0062":                                         "a??",
		"👩\u202e👧\x1b\n":                                                "👩?👧??",
	})
}

func TestAddressesAreTakenOutAndNamesAreNot(t *testing.T) {
	wantTexts(t, WithoutAddresses, map[string]string{
		"TeamLiquid.Rapha ::ace:: v1.2.3 eu:1 19:00:00": "",
		"cup:2027":                            "",
		"join 192.0.2.7:27960 or 2001:db8::1": "join … or …",
		"at play.example.org:27960!":          "at …!",
	})
	wantTexts(t, WithoutHosts, map[string]string{
		"eth0.100: no answer for 1.5 s":            "",
		"lookup play.example.org on 192.0.2.1:53":  "lookup … on …",
		"nothing listens on gamebox:27960 anymore": "nothing listens on … anymore",
	})
}

func TestAServersNameIsToldFromItsAddress(t *testing.T) {
	for name, want := range map[string]bool{
		"eu:1": false, "duel": false, "cup:eu:12": false, "v1.5:2": false, "final 19:30": false, "lan:123456": false,
		"192.0.2.1:80": true, "tcp:192.0.2.9:1": true, "[::1]:443": true, "example.org:443": true,
		"gamebox:27960": true, "udp:7777": true, "cup:2027": false, "localhost:2001": true, "eu.example.org:2027": true,
	} {
		if IsAddress(name) != want {
			t.Errorf("IsAddress(%q) is not %v", name, want)
		}
	}
}
