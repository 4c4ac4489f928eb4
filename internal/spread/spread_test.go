package spread

import (
	"testing"

	"evenping/api"
)

func TestOnlyThoseWhoPlayCount(t *testing.T) {
	player := func(reason string, base, stamped api.Millis) api.Player {
		return api.Player{Reason: reason, Base: &base, Stamped: stamped}
	}
	for _, test := range []struct {
		name          string
		other         api.Player
		known         bool
		before, after api.Millis
	}{
		{"the slowest", player("slowest", 60, 0), true, 50, 2},
		{"one who is too slow to match", player("above_max_ping", 200, 0), true, 190, 142},
		{"one with a manual lag", player("equalized", 20, 140), true, 10, 102},
		{"one whose delay is building up", player("ramping", 20, 30), true, 10, 8},
		{"one whose delay has no effect", player("not_applied", 20, 38), true, 10, 38},
		{"one who cannot be delayed", player("not_delayable", 20, 38), true, 10, 38},
		{"one with an unknown reason", player("new_trouble", 20, 38), true, 10, 38},
		{"a spectator", player("spectator", 90, 0), false, 0, 0},
		{"an idle connection", player("idle", 90, 0), false, 0, 0},
		{"an exempt one", player("exempt", 1, 0), false, 0, 0},
		{"an unmeasured one", api.Player{Reason: "measuring"}, false, 0, 0},
	} {
		s := Of([]api.Player{test.other, player("equalized", 10, 48)})
		if s.Known() != test.known || s.Before() != test.before || s.After() != test.after {
			t.Errorf("with %s: known %t, %v before, %v after", test.name, s.Known(), s.Before(), s.After())
		}
	}
}
