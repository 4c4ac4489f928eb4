package games

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// awaitStatus waits for the agent's status to match a pattern.
func awaitStatus(t *testing.T, agent *rig.Agent, pattern string, limit time.Duration) {
	t.Helper()
	start := time.Now()
	rig.Eventually(t, limit, func() error {
		time.Sleep(200 * ms)
		if status := agent.Command("status"); !regexp.MustCompile(pattern).MatchString(status) {
			return fmt.Errorf("want %s in\n%s", pattern, status)
		}
		return nil
	})
	t.Logf("status showed %s after %s", pattern, time.Since(start).Round(100*ms))
}

// wantRoundTrips looks at the first players.
func (m *match) wantRoundTrips(when string, d time.Duration, wanted ...time.Duration) {
	m.t.Helper()
	for i, rtt := range m.roundTrips(when, d)[:len(wanted)] {
		if (rtt - wanted[i]).Abs() > 4*ms {
			m.t.Errorf("want %s for player %d", wanted[i], i)
		}
	}
}

// wantNoRequestDropped reads the console of a server that runs with developer 1.
func wantNoRequestDropped(t *testing.T, server Engine, since time.Time) {
	t.Helper()
	// Three quarters of the limit, two spare requests, and one each to recognize the game and its commands.
	elapsed := time.Since(since)
	allowed := int(0.75*elapsed.Seconds()) + 4
	output := server.Output()
	requests := strings.Count(output, "Rcon from")
	t.Logf("%d rcon requests in %s", requests, elapsed.Round(second))
	if strings.Contains(output, "rate limit") || requests > allowed {
		t.Error("the agent is too near the server's rate limit")
	}
}

func TestARefereesToolsInADuel(t *testing.T) {
	bed := gameBox(t)
	m := bed.startMatch(t, []string{"g_gametype 1", "developer 1"},
		player{12 * ms, 10, Tuned}, player{70 * ms, 11, Tuned})
	started := time.Now()
	agent := StartAgent(bed.server, "--announce")
	m.settle(settlingTime)

	line := m.addLine(player{distance: 130 * ms, host: 12})
	StartClient(t, bed.players, "p2", line.Addr, Tuned...)
	for range 12 {
		span := rig.Watch(second)
		for _, line := range m.lines[:2] {
			if rtt := line.RoundTrip(span); (rtt - 70*ms).Abs() > 4*ms {
				t.Errorf("a player is at %s while a caster joins", rtt)
			}
		}
	}
	awaitStatus(t, agent, `p2 .* spectator`, 10*second)

	t.Log(agent.Command("lock"))
	m.lines[1].Lengthen(40 * ms)
	awaitStatus(t, agent, `(?s)warning: the match is not level.* above_target`, 10*second)
	AwaitOutput(t, m.clients[1].Process, "is above the target", 1)
	m.wantRoundTrips("above the lock", second, 70*ms, 110*ms)
	t.Log(agent.Command("status"), agent.Command("lock"), agent.Command("lock --renew"))
	time.Sleep(2 * second)
	m.wantRoundTrips("with the lock renewed", second, 110*ms, 110*ms)

	t.Log(agent.Command("off"))
	AwaitOutput(t, m.clients[0].Process, "delays are switched off", 1)
	time.Sleep(2 * second)
	m.wantRoundTrips("with the delays off", second, 12*ms, 110*ms)

	t.Log(agent.Command("on"), agent.Command("unlock"), agent.Command("exempt p1"), agent.Command("lag set p0 30ms"))
	time.Sleep(3 * second)
	m.wantRoundTrips("with the slower one exempt, and the other lagged", second, 42*ms, 110*ms)
	wantNoRequestDropped(t, m.server, started)
}

func TestTeamsAreKnownSoonAfterTheyArePicked(t *testing.T) {
	bed := gameBox(t)
	m := bed.startMatch(t, []string{"g_gametype 3", "developer 1"},
		player{10 * ms, 10, Tuned}, player{40 * ms, 11, Tuned}, player{100 * ms, 12, Tuned})
	started := time.Now()
	agent := StartAgent(bed.server, "--policy teams")
	m.settle(settlingTime)
	m.wantRoundTrips("before anyone has a team", second, 10*ms, 40*ms, 100*ms)

	m.clients[0].Type("team red")
	m.clients[1].Type("team blue")
	awaitStatus(t, agent, `team means: blue .* red`, 8*second)

	m.clients[2].Type("team blue")
	time.Sleep(500 * ms)
	t.Log(agent.Command("lock"))
	time.Sleep(2 * second)
	m.wantRoundTrips("locked just after the last pick", 2*second, 70*ms, 40*ms, 100*ms)
	t.Log(agent.Command("status"))
	wantNoRequestDropped(t, m.server, started)
}
