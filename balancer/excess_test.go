package balancer

import (
	"fmt"
	"testing"
	"time"
)

func TestOnlyASetTargetHasPlayersAboveIt(t *testing.T) {
	duel := func(slower time.Duration) []Player { return []Player{timed(0, 10, ""), timed(1, slower, "")} }
	teams := func(slowest time.Duration) []Player { return append(twoTeams()[:3], timed(3, slowest, "blue")) }
	teamLock := lockedUnder(t, Teams, twoTeams())
	for name, test := range map[string]struct {
		policy   Policy
		controls Controls
		players  []Player
		want     string
	}{
		"a lock":               {Highest, Controls{Lock: 72 * ms}, duel(110), "above_target 38ms"},
		"within the tolerance": {Highest, Controls{Lock: 72 * ms}, duel(77), "slowest 0s"},
		"just beyond it":       {Highest, Controls{Lock: 72 * ms}, duel(78), "above_target 6ms"},
		"above max_ping too":   {Highest, Controls{Lock: 72 * ms}, duel(200), "above_max_ping 128ms"},
		"paused":               {Highest, Controls{Lock: 72 * ms, Paused: true}, duel(110), "paused 0s"},
		"a fixed target":       {Fixed, Controls{}, duel(140), "above_target 20ms"},
		"a fraction":           {Fraction, Controls{}, duel(140), "slowest 0s"},
		"teams as locked":      {Teams, teamLock, teams(100), "slowest 0s"},
		"a team's mean rises":  {Teams, teamLock, teams(130), "above_target 15ms"},
	} {
		plan := repeat(restored(t, test.policy, test.controls), 0, 3, Round{Players: test.players})
		last := plan.Decisions[len(plan.Decisions)-1]
		if got := fmt.Sprintf("%s %s", last.Reason, last.Excess); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
