package games

import (
	"fmt"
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
	rtts := m.eachSecond(line, rig.Span{From: first, To: first.Add(12 * second)})
	early := worstError(rtts[2:], target)
	late := worstError(rtts[10:], target)
	m.t.Logf("measured: a newcomer is at most %s from %s after 2 s, and %s after 10 s; each second, in ms: %s",
		early, target.Round(ms/10), late, inMilliseconds(rtts))
	if early > frame || late > 3*ms {
		m.t.Errorf("want at most %s, and 3ms", frame.Round(ms/10))
	}
	return rig.Span{From: first.Add(2 * second), To: first.Add(12 * second)}
}

// wantLevelAfter takes a newcomer's round trip in each second. It is for sources that cannot level anyone at once.
func wantLevelAfter(t *testing.T, longest time.Duration, rtts []time.Duration, target time.Duration) {
	t.Helper()
	const limit = 5 * ms
	var took time.Duration
	for i, rtt := range rtts {
		if (rtt - target).Abs() > limit {
			took = time.Duration(i+1) * second
		}
	}
	t.Logf("measured: a newcomer stays within %s of %s after %s; each second, in ms: %s",
		limit, target.Round(ms/10), took, inMilliseconds(rtts))
	if took > longest {
		t.Errorf("want that after at most %s", longest)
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
		m.usual.wantKept(t, "while a newcomer joins", m.wantNewcomerLevel(line, newcomer.frame, target))
		client.Type("quit")
	}

	// The first has been away for longer than the agent keeps a player, and the kernel a flow.
	_, line := join(stock)
	rtts := m.eachSecond(line, rig.Watch(second))
	t.Logf("measured: a player who comes back has %s ms in the second from their first move", inMilliseconds(rtts))
	if worstError(rtts, target) > 3*ms {
		t.Errorf("want them within 3 ms of %s", target)
	}
}

func TestANewcomerIsLevelOnScriptedFormatsInUserSpace(t *testing.T) {
	newcomersAreLevelOnScriptedFormats(t, "userspace")
}

func TestANewcomerIsLevelOnScriptedFormatsOnFQ(t *testing.T) {
	newcomersAreLevelOnScriptedFormats(t, "fq")
}

func newcomersAreLevelOnScriptedFormats(t *testing.T, backend string) {
	if !enterGuest(t) {
		return
	}
	for _, format := range scriptedFormats {
		t.Run(format.name, func(t *testing.T) {
			game := format.game(20, 30)
			m := game.playWith(t, twoHostsOn(t, backend, game.port), nearToFar[1:])
			m.testbed.startAgent(format.config(m.testbed))
			m.settle(12 * second)
			newcomer := game.add(m, nearToFar[0])
			m.wantNewcomerLevel(newcomer, game.frame, 70*ms)
		})
	}
	t.Run("the game's ping", func(t *testing.T) {
		game := scriptedGoldSrc.game(20, 37) // out of step, so that all wait equally long on average
		m := game.playWith(t, twoHostsOn(t, backend, game.port), nearToFar[1:])
		m.testbed.startAgent(scriptedGoldSrc.config(m.testbed, `ping_source = "rcon"`))
		m.settle(12 * second)
		newcomer := game.add(m, nearToFar[0])
		first := newcomer.Up.FirstPacket()
		wantLevelAfter(t, 6*second, m.eachSecond(newcomer, rig.Span{From: first, To: first.Add(10 * second)}), 70*ms)
	})
}
