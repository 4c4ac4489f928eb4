package games

import (
	"encoding/json"
	"flag"
	"slices"
	"testing"

	"evenping/test/internal/rig"
)

var matchLength = flag.Duration("match-length", 30*second, "how long each locked match lasts")

// The slowest player has little room below max_ping for being measured.
const (
	lockedTarget = 98 * ms
	lockedLimit  = `max_ping = "100ms"`
)

var lockedPlayers = []player{{10 * ms, 10, InStep}, {40 * ms, 11, InStep}, {lockedTarget, 12, InStep}}

func TestALockedMatchOfRealClientsStaysLevel(t *testing.T) {
	bed := gameBox(t)
	m := bed.startMatch(t, nil, lockedPlayers...)
	m.logSends()
	m.wantLockedMatchLevel(bed.startAgent(rconConfig("quake3", bed, lockedLimit)))
}

func TestALockedMatchStaysLevelInUserSpace(t *testing.T) { lockedMatchesStayLevel(t, "userspace") }
func TestALockedMatchStaysLevelOnFQ(t *testing.T)        { lockedMatchesStayLevel(t, "fq") }

// A client in step waits equally long after each packet, so its wait looks like distance.
func lockedMatchesStayLevel(t *testing.T, backend string) {
	if !enterGuest(t) {
		return
	}
	for _, c := range []struct {
		name                     string
		serverHertz, clientHertz int
		slips                    bool
	}{
		{"20 Hz, exact", 20, 20, false},
		{"20 Hz, slipping", 20, 20, true},
		{"10 Hz up", 20, 10, false},
		{"60 Hz", 60, 60, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			format := scriptedQuake3
			format.slips = c.slips
			game := format.game(c.serverHertz, c.clientHertz)
			m := game.playWith(t, twoHostsOn(t, backend, game.port), lockedPlayers)
			m.wantLockedMatchLevel(m.testbed.startAgent(format.config(m.testbed, lockedLimit)))
		})
	}
}

// wantLockedMatchLevel takes an agent that has just started.
func (m *playerLines) wantLockedMatchLevel(agent agent) {
	m.t.Helper()
	m.settle(15 * second)
	m.roundTrips("before the match", second)
	m.t.Log("\n" + agent.command("status"))
	m.t.Log(agent.command("match start final"))
	span := rig.Watch(*matchLength)
	ended := agent.command("match end --json")

	for i, line := range m.lines {
		rtts := m.eachSecond(line, span)
		m.t.Logf("measured in the match: player %d has means over a second from %s to %s",
			i, slices.Min(rtts).Round(ms/10), slices.Max(rtts).Round(ms/10))
		if worstError(rtts, lockedTarget) > 3*ms {
			m.t.Errorf("want each within 3 ms of %s, got %s", lockedTarget, inMilliseconds(rtts))
		}
	}
	m.usual.wantKept(m.t, "in the match", span)

	var match matchRecord
	rig.Must(m.t, json.Unmarshal([]byte(ended), &match))
	m.t.Logf("the verdict is %+v", match.Verdict)
	if len(match.Verdict.Incidents) > 0 || match.Verdict.Share == 0 {
		m.t.Errorf("want a level match without an incident, got %s", ended)
	}
}
