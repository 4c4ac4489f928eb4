package games_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"evenping/rcon"
	"evenping/test/internal/bot/match"
	"evenping/test/internal/rig"
)

// So many clients need several datagrams. In a duel, all but two of them wait as spectators.
func TestOpenArenaTellsTheRolesOfAFullServer(t *testing.T) {
	rig.NeedSlow(t)
	game, err := rcon.Lookup("quake3")
	rig.Must(t, err)
	for name, test := range map[string]struct {
		settings []string
		want     string
	}{
		"free-for-all": {nil, "map[{ false}:30]"},
		"duel":         {[]string{"g_gametype 1", "com_ansiColor 1"}, "map[{ false}:2 { true}:28]"},
		"teams":        {[]string{"g_gametype 3", "g_teamAutoJoin 1"}, "map[{blue false}:15 {red false}:15]"},
	} {
		t.Run(name, func(t *testing.T) {
			host, _ := match.Start(t, 1, slices.Repeat([]time.Duration{10 * time.Millisecond}, 30), test.settings...).Server()
			client := rcon.NewClient(game, "127.0.0.1:27960")
			defer client.Close()

			var roles map[int]rcon.Role
			host.Do(func() (err error) {
				roles, err = client.Roles(t.Context(), rig.Password)
				return err
			})
			counts := map[rcon.Role]int{}
			for _, role := range roles {
				counts[role]++
			}
			if got := fmt.Sprint(counts); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
