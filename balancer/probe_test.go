package balancer

import (
	"testing"
	"time"
)

// Current DarkPlaces clients send just before they expect the server's next packet, whatever its delay.
func TestAClientThatFollowsOurDelayIsProbedOnlyOnce(t *testing.T) {
	b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, Source: Wire})
	rtts := []time.Duration{10 * ms, 70 * ms}
	plan := Plan{Decisions: make([]Decision, len(rtts))}
	var probedRounds int
	for elapsed := range time.Duration(100) {
		round := Round{Now: epoch.Add(elapsed * second)}
		for slot, rtt := range rtts {
			p := Player{Slot: slot, Addr: address(slot), Stamped: plan.Decisions[slot].Added, Ping: Ping{At: round.Now}}
			for range 30 {
				p.Samples = append(p.Samples, Sample{Least: rtt, Most: rtt + 8*ms})
			}
			round.Players = append(round.Players, p)
		}
		plan = b.Step(round)
		if plan.Decisions[1].Added > 0 {
			probedRounds++
		}
	}
	if probedRounds == 0 || probedRounds > 5 {
		t.Errorf("the slowest player was delayed in %d rounds, want 1 to 5", probedRounds)
	}
}
