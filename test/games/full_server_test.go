package games_test

import (
	"encoding/binary"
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
	// At the bots' own rate the server skips up to a tenth of its snapshots, by how hard they fight.
	m := match.Start(t, 1, distances, "sv_minRate 100000")
	for _, line := range m.Lines {
		line.Down.CountWith(snapshotsIn)
	}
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
	usual := rig.Span{From: start, To: time.Now()}
	if slowest-least < 85*ms {
		t.Fatal("the lines are not at their distances")
	}
	agent := m.Equalize("")
	wantPacketsKept(t, m.Lines, usual, rig.Watch(12*time.Second))
	before := len(m.Kills())
	least, most := roundTrips("with evenping")
	if least < slowest-6*ms || most > slowest+6*ms {
		t.Errorf("want all within 6 ms of %s. The agent says:\n%s", slowest, agent.Command("status"))
	}
	if len(m.Kills()) == before {
		t.Error("the game has stopped")
	}
}

// snapshotsIn counts a snapshot that comes in fragments once, by its first.
func snapshotsIn(packet []byte) int {
	const fragmentFlag = 1 << 31
	isFragment := len(packet) >= 6 && binary.LittleEndian.Uint32(packet)&fragmentFlag != 0
	if isFragment && binary.LittleEndian.Uint16(packet[4:]) > 0 {
		return 0
	}
	return 1
}

// wantPacketsKept adds up all players, because each one's usual rate rests on few packets.
// What the last player loses is the machine's doing, since they get no delay.
func wantPacketsKept(t *testing.T, lines []*rig.Line, usual, span rig.Span) {
	t.Helper()
	var down, up []*rig.Traffic
	for _, line := range lines {
		down = append(down, &line.Down)
		up = append(up, &line.Up)
	}
	kept := func(all []*rig.Traffic) float64 {
		var before, now float64
		for _, traffic := range all {
			before += traffic.Rate(usual)
			now += traffic.Rate(span)
		}
		return now / before
	}
	for direction, all := range map[string][]*rig.Traffic{"down": down, "up": up} {
		undelayed := kept(all[len(all)-1:])
		t.Logf("measured: all keep %.1f%% of their packets %s, and the slowest %.1f%%",
			100*kept(all), direction, 100*undelayed)
		if kept(all) < 0.97*min(1, undelayed) {
			t.Error("want 97% of the slowest's share")
		}
	}
}
