package games_test

import (
	"slices"
	"testing"
	"time"

	"evenping/test/games"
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
	usual := games.RatesIn(t, m.Lines, rig.Span{From: start, To: time.Now()})
	if slowest-least < 85*ms {
		t.Fatal("the lines are not at their distances")
	}
	agent := m.Equalize("")
	usual.WantKept(t, "while the delays settle", rig.Watch(12*time.Second))
	before := len(m.Kills())
	least, most := roundTrips("with evenping")
	if least < slowest-6*ms || most > slowest+6*ms {
		t.Errorf("want all within 6 ms of %s. The agent says:\n%s", slowest, agent.Command("status"))
	}
	if len(m.Kills()) == before {
		t.Error("the game has stopped")
	}
}
