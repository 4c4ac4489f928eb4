package games

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// The times between the packets of OpenArena's clients. A stock one sends in every third of its frames of 11 ms.
const (
	tunedFrame  = 8 * ms
	stockFrame  = 35 * ms
	inStepFrame = 50 * ms
)

// wantNewcomerLevel judges the seconds from 2 s to 12 s after the player's first packet, and returns them.
func (m *playerLines) wantNewcomerLevel(line *rig.Line, frame, target time.Duration) rig.Span {
	m.t.Helper()
	first := line.Up.FirstPacket()
	span := rig.Span{From: first.Add(2 * second), To: first.Add(12 * second)}
	time.Sleep(time.Until(span.To.Add(300 * ms))) // for the last packets to arrive
	rtts := m.sends.RoundTrips(line, span)
	m.wantEachSecondWithin("a newcomer from 2 s on", frame, target, rtts[:8])
	m.wantEachSecondWithin("a newcomer from 10 s on", 3*ms, target, rtts[8:])
	return span
}

func (m *playerLines) wantEachSecondWithin(who string, limit, target time.Duration, rtts []time.Duration) {
	m.t.Helper()
	var offsets []float64
	for _, rtt := range rtts {
		offsets = append(offsets, float64(rtt-target)/float64(ms))
	}
	m.t.Logf("measured %s: each second's mean less %s, in ms: %.1f", who, target, offsets)
	if worst := max(slices.Max(rtts)-target, target-slices.Min(rtts)); worst > limit {
		m.t.Errorf("one is %s off, want at most %s", worst.Round(ms/10), limit.Round(ms/10))
	}
}

func TestANewcomerIsLevelAtOnceInUserSpace(t *testing.T) { aNewcomerIsLevelAtOnce(t, gameBox(t)) }
func TestANewcomerIsLevelAtOnceOnFQ(t *testing.T)        { aNewcomerIsLevelAtOnce(t, router(t)) }

func aNewcomerIsLevelAtOnce(t *testing.T, bed testbed) {
	const target = 60 * ms
	m := bed.startMatch(t, nil, player{40 * ms, 11, Tuned}, player{target, 12, Tuned})
	m.logSends()
	bed.equalize("")
	m.settle(settlingTime)

	// join returns when the server has the client's first move.
	join := func(p player) (Engine, *rig.Line) {
		line := m.addLine(p)
		client := StartClient(t, bed.players, fmt.Sprint("p", len(m.lines)-1), line.Addr, p.settings...)
		AwaitOutput(t, m.server.Process, "ClientBegin", len(m.lines))
		return client, line
	}
	stock := player{10 * ms, 10, Stock}
	for _, newcomer := range []struct {
		name string
		player
		frame time.Duration
	}{
		{"stock", stock, stockFrame},
		{"tuned", player{10 * ms, 13, Tuned}, tunedFrame},
		{"in step", player{10 * ms, 14, InStep}, inStepFrame},
	} {
		t.Log("the newcomer is", newcomer.name)
		client, line := join(newcomer.player)
		m.usual.WantKept(t, "while a newcomer joins", m.wantNewcomerLevel(line, newcomer.frame, target))
		client.Type("quit")
	}

	// The first has been away for longer than the agent keeps a player, and the kernel a flow.
	_, line := join(stock)
	span := rig.Watch(second)
	time.Sleep(300 * ms) // for the last packets to arrive
	m.wantEachSecondWithin("a player who comes back, from their first move", 3*ms, target, m.sends.RoundTrips(line, span))
}
