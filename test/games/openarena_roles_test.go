package games_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"evenping/internal/game"
	"evenping/rcon"
	"evenping/test/internal/bot/match"
	"evenping/test/internal/rig"
)

// So many clients need several datagrams. In a duel, all but two of them wait as spectators.
func TestOpenArenaTellsTheRolesOfAFullServer(t *testing.T) {
	rig.NeedSlow(t)
	descriptor, err := game.Lookup("quake3")
	rig.Must(t, err)
	for name, test := range map[string]struct {
		settings []string
		want     string
	}{
		"free-for-all": {nil, "0 spectators, 0 in teams"},
		"duel":         {[]string{"g_gametype 1", "com_ansiColor 1"}, "28 spectators, 0 in teams"},
		"teams":        {[]string{"g_gametype 3", "g_teamAutoJoin 1"}, "0 spectators, 30 in teams"},
	} {
		t.Run(name, func(t *testing.T) {
			host, _ := match.Start(t, 1, slices.Repeat([]time.Duration{10 * time.Millisecond}, 30), test.settings...).Server()
			client := rcon.NewClient(descriptor.Rcon, "127.0.0.1:27960")
			defer client.Close()

			var roles map[int]rcon.Role
			host.Do(func() (err error) {
				roles, err = client.Roles(t.Context(), rig.Password)
				return err
			})
			// The game does not make the teams equal in size when many join at once.
			var spectators, inTeams int
			for _, role := range roles {
				if role.Spectator {
					spectators++
				}
				if role.Team != "" {
					inTeams++
				}
			}
			if got := fmt.Sprintf("%d spectators, %d in teams", spectators, inTeams); got != test.want || len(roles) != 30 {
				t.Errorf("got %s of %d clients, want %s of 30", got, len(roles), test.want)
			}
		})
	}
}
