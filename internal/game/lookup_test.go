package game_test

import (
	"strings"
	"testing"

	"evenping/internal/game"
)

func TestCommonShortNamesAreKnown(t *testing.T) {
	for name, want := range map[string]string{
		"rtcw": "et", "urt": "quake3", "waw": "cod", "bo2": "cod", "plutonium": "cod", "bo1": "blackops",
		"insurgency": "source", "nmrih": "source", "svencoop": "goldsrc", "unvanquished": "unvanquished",
	} {
		if g, err := game.Lookup(name); g.Name != want {
			t.Errorf("%s: got %q, %v; want %s", name, g.Name, err, want)
		}
	}
}

func TestATypingErrorGetsAHint(t *testing.T) {
	for typed, want := range map[string]string{
		"qauke3": "quake3", "quake 2": "quake2", "goldsource": "goldsrc", "openarean": "openarena", "sorce": "source",
		"cs:go": "csgo", "CS 2": "cs2", "half-life": "halflife", "xonotik": "xonotic", "minecarft": "minecraft",
	} {
		if _, err := game.Lookup(typed); err == nil || !strings.HasSuffix(err.Error(), "did you mean "+want+"?") {
			t.Errorf("%s: got %v, want %s", typed, err, want)
		}
	}
}

func TestAnotherGameGetsNoHint(t *testing.T) {
	const others = "quake quake1 quake4 q4 ql ut ut99 bf2 bf4 mw4 bo4 blackops4 cod6 tf hl3 halflife3 dota " +
		"doom rust ark gta udp cs3 source2 openra openmw openttd minetest starcraft warzone counterstrike"
	for name := range strings.FieldsSeq(others) {
		// One of them may have become a game that is known.
		if _, err := game.Lookup(name); err != nil && strings.Contains(err.Error(), "did you mean") {
			t.Error(err)
		}
	}
}
