package games_test

import (
	"slices"
	"testing"
	"time"

	"evenping/test/internal/bot/match"
	"evenping/test/internal/rig"
)

func TestAFullServerIsEqualized(t *testing.T) {
	const ms = time.Millisecond
	rig.NeedSlow(t)
	var distances []time.Duration
	for i := range time.Duration(32) {
		distances = append(distances, 7*ms+3*ms*i)
	}
	m := match.Start(t, 1, distances)
	roundTrips := func(when string) (least, most time.Duration) {
		span := rig.Watch(2 * time.Second)
		time.Sleep(200 * ms) // for the last probes
		var rtts, late []time.Duration
		for _, line := range m.Lines {
			rtts = append(rtts, line.RoundTripOnTime(span).Round(ms/10))
			late = append(late, (line.RoundTrip(span) - line.RoundTripOnTime(span)).Round(ms/10))
		}
		least = slices.Min(rtts)
		most = slices.Max(rtts)
		t.Logf("measured %s: %s to %s; the lines were late by %s to %s",
			when, least, most, slices.Min(late), slices.Max(late))
		return least, most
	}

	start := time.Now()
	least, slowest := roundTrips("without evenping")
	usualDown, usualUp := packetRates(m.Lines, rig.Span{From: start, To: time.Now()})
	if slowest-least < 85*ms {
		t.Fatal("the lines are not at their distances")
	}
	agent := m.Equalize("")
	down, up := packetRates(m.Lines, rig.Watch(12*time.Second))
	t.Logf("measured while the delays settle: %.0f of %.0f packets a second down, and %.0f of %.0f up",
		down, usualDown, up, usualUp)
	if down < 0.97*usualDown || up < 0.97*usualUp {
		t.Error("want 97%")
	}
	before := len(m.Kills())
	least, most := roundTrips("with evenping")
	if least < slowest-6*ms || most > slowest+6*ms {
		t.Errorf("want all within 6 ms of %s. The agent says:\n%s", slowest, agent.Command("status"))
	}
	if len(m.Kills()) == before {
		t.Error("the game has stopped")
	}
}

// packetRates adds up all players, because on a full server each one's own rate varies with the fighting.
func packetRates(lines []*rig.Line, span rig.Span) (down, up float64) {
	for _, line := range lines {
		down += line.Down.Rate(span)
		up += line.Up.Rate(span)
	}
	return down, up
}
