package games

import (
	"encoding/binary"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// ENet takes a rising round trip for congestion, and then throws unreliable updates away before it sends them.

var withoutAgent = flag.Bool("without-agent", false, "play the ENet matches with no agent, to see the game's own rates")

func TestEngineCube2KeepsItsUpdates(t *testing.T) { cube2(t).keepsItsUpdatesInUserSpace(t) }
func TestCube2KeepsItsUpdatesOnFQ(t *testing.T)   { cube2(t).keepsItsUpdatesOnFQ(t) }

func TestEngineSuperTuxKartKeepsItsUpdates(t *testing.T) {
	superTuxKart(t).keepsItsUpdatesInUserSpace(t)
}
func TestSuperTuxKartKeepsItsUpdatesOnFQ(t *testing.T) { superTuxKart(t).keepsItsUpdatesOnFQ(t) }

func TestEngineGodotKeepsItsUpdates(t *testing.T) {
	godot(t).keepsItsUpdatesInUserSpace(t).recoversFromALateFrame().survivesALagAndASlowRamp()
}

func TestGodotKeepsItsUpdatesOnFQ(t *testing.T) {
	godot(t).keepsItsUpdatesOnFQ(t).recoversFromALateFrame().survivesALagAndASlowRamp()
}

// Compression does not change ENet's throttle, so this only checks that the packets are read.
func TestEngineGodotIsLevelWithCompression(t *testing.T) {
	game := godot(t, "COMPRESSION=1")
	game.updatesIn = nil
	m := &enetMatch{playerLines: game.play(t, twoHosts(t, game.port)), game: game}
	game.wantProbed(t, m.testbed.server)
	m.agent = m.testbed.startAgent(fmt.Sprintf("[[server]]\ngame = \"godot\"\ngame_port = %d", game.port))
	time.Sleep(27*second - window)
	m.awaitRest()
	m.wantEndedAt(70*ms, m.lines...)
	game.wantFormatFound(t, m.agent)
}

// enetGame is a game on ENet.
type enetGame struct {
	udpGame
	// admit, if set, is for a game in which latecomers wait. It returns once they play.
	admit func(latecomers []*rig.Line)
}

type enetMatch struct {
	*playerLines
	game  enetGame
	agent agent
	// playing leaves out those who wait.
	playing []*rig.Line
}

func (game enetGame) keepsItsUpdatesInUserSpace(t *testing.T) *enetMatch {
	lines := game.play(t, twoHosts(t, game.port))
	game.wantProbed(t, lines.testbed.server)
	return game.keepsItsUpdates(lines)
}

func (game enetGame) keepsItsUpdatesOnFQ(t *testing.T) *enetMatch {
	return game.keepsItsUpdates(game.playOnFQ(t))
}

func (game enetGame) keepsItsUpdates(lines *playerLines) *enetMatch {
	const slower = 100 * ms
	before := last(probeTime)
	m := &enetMatch{playerLines: lines, game: game, playing: lines.lines}
	m.usual = ratesIn(m.t, m.lines, before)
	m.awaitFullRates()
	unheld := m.usual.slowest.MeanHold(before)

	from := time.Now()
	if !*withoutAgent {
		m.agent = m.testbed.startAgent(game.config())
	}
	m.wantRiseSurvived("the agent starts", from)
	if !*withoutAgent {
		m.wantEndedAt(70*ms, m.lines...)
		game.wantFormatFound(m.t, m.agent)
		// A rise makes ENet resend packets that do arrive.
		if shown := wantNoLossShown(m.t, m.agent.command); shown != len(m.lines) {
			m.t.Errorf("%d of %d players have a figure for loss", shown, len(m.lines))
		}
	}

	slowest := game.add(m.playerLines, player{distance: slower, host: 13})
	m.wantRiseSurvived("a slower player joins", slowest.Up.FirstPacket())
	// This line is not trimmed.
	target := slowest.RoundTrip(last(window)) - slowest.MeanHold(last(window)) + unheld

	var newcomer *rig.Line
	if *withoutAgent {
		newcomer = game.add(m.playerLines, player{distance: slower, host: 14})
	} else {
		m.wantEndedAt(target, m.lines...)
		newcomer = game.add(m.playerLines, player{distance: 10 * ms, host: 14})
	}
	m.wantNewcomerLevel(newcomer, game.frame, target)
	if game.admit != nil {
		game.admit([]*rig.Line{slowest, newcomer})
		time.Sleep(2 * window)
	}
	m.wantNewcomersUpdates(newcomer)
	return m
}

// awaitFullRates lets ENet recover from the load of starting the clients. That loss is not the agent's doing.
func (m *enetMatch) awaitFullRates() {
	m.t.Helper()
	rig.Eventually(m.t, 30*second, func() error {
		for i, line := range m.lines {
			if kept := m.kept(line, last(window)); kept < 0.99 {
				return fmt.Errorf("with no agent, player %d has only %s of their updates", i, kept)
			}
		}
		return nil
	})
}

// kept is the share of updates in the worst window, in the worse direction.
func (m *enetMatch) kept(line *rig.Line, span rig.Span) percent {
	return min(m.usual.worstShare(line, down, span), m.usual.worstShare(line, up, span))
}

// keptInAll is the share over the whole span.
func (m *enetMatch) keptInAll(line *rig.Line, span rig.Span) percent {
	slowest := m.usual.slowest
	return min(share(&line.Down, m.usual.rates[&slowest.Down], span), share(&line.Up, m.usual.rates[&slowest.Up], span))
}

// describe has the figures that show when and why updates were lost.
func (m *enetMatch) describe(line *rig.Line, span rig.Span) string {
	return fmt.Sprintf("each second: down %v, up %v, ms %s",
		updatesEachSecond(&line.Down, span), updatesEachSecond(&line.Up, span), inMilliseconds(m.eachSecond(line, span)))
}

// wantRiseSurvived watches for 27 s from the cause of a rise, and on until the delays have been at rest for a window.
func (m *enetMatch) wantRiseSurvived(cause string, from time.Time) {
	m.t.Helper()
	from15s := rig.Span{From: from.Add(15 * second), To: from.Add(27 * second)}
	time.Sleep(time.Until(from15s.To))
	m.awaitRest()
	all := rig.Span{From: from, To: time.Now()}
	for i, line := range m.playing {
		early := m.kept(line, all)
		late := m.keptInAll(line, from15s)
		m.t.Logf("measured when %s: player %d keeps %s, and %s from 15 s on; %s",
			cause, i, early, late, m.describe(line, all))
		if early < 0.90 || late < 0.97 {
			m.t.Errorf("want 90%% in each %s, and 97%% from 15 s on", window)
		}
	}
}

func (m *enetMatch) awaitRest() {
	m.t.Helper()
	if *withoutAgent {
		return
	}
	rig.Eventually(m.t, 15*second, func() error {
		if status := m.agent.command("status"); strings.Contains(status, "ramping") || strings.Contains(status, "measuring") {
			return fmt.Errorf("a delay still rises:\n%s", status)
		}
		return nil
	})
	time.Sleep(window)
}

// recoversFromALateFrame makes one answer to each end late, which lowers its throttle by a step.
func (m *enetMatch) recoversFromALateFrame() *enetMatch {
	m.t.Helper()
	from := time.Now()
	for _, line := range m.playing {
		line.Lengthen(m.game.frame)
	}
	time.Sleep(600 * ms)
	for _, line := range m.playing {
		line.Lengthen(-m.game.frame)
	}
	time.Sleep(2 * window)
	after := rig.Watch(2 * window)
	for i, line := range m.playing {
		kept := m.keptInAll(line, after)
		m.t.Logf("measured after a late frame: player %d is back at %s; %s",
			i, kept, m.describe(line, rig.Span{From: from, To: after.To}))
		if kept < 0.98 {
			m.t.Error("want 98%")
		}
	}
	return m
}

// wantNewcomersUpdates counts from when they play. A client that still loads its map sends no updates.
func (m *enetMatch) wantNewcomersUpdates(line *rig.Line) {
	m.t.Helper()
	span := rig.Span{To: time.Now()}
	for _, of := range []direction{down, up} {
		if m.usual.rates[of(m.usual.slowest)] == 0 {
			continue
		}
		updates := of(line).Updates(span)
		if len(updates) == 0 {
			m.t.Fatal("the newcomer has no updates")
		}
		span.From = updates[0]
	}
	kept := m.kept(line, span)
	m.t.Logf("measured: a newcomer keeps %s; %s", kept, m.describe(line, span))
	if kept < 0.95 {
		m.t.Errorf("want 95%% in each %s", window)
	}
}

// wantEndedAt looks back, since a game also keeps its updates if nothing is delayed.
func (m *enetMatch) wantEndedAt(target time.Duration, lines ...*rig.Line) {
	m.t.Helper()
	var rtts []time.Duration
	for _, line := range lines {
		rtts = append(rtts, line.RoundTrip(last(window)).Round(ms/10))
	}
	m.t.Logf("measured in the last %s: %v", window, rtts)
	for i, rtt := range rtts {
		if (rtt - target).Abs() > m.game.limit {
			m.t.Errorf("want player %d within %s of %s", i, m.game.limit, target.Round(ms/10))
		}
	}
}

// survivesALagAndASlowRamp raises everyone by 10 ms, at 1 ms a second, and lags the first player too.
func (m *enetMatch) survivesALagAndASlowRamp() {
	const (
		target = 110 * ms
		lag    = 30 * ms
	)
	m.playing = m.lines
	if *withoutAgent {
		return
	}
	from := time.Now()
	m.testbed.configure(m.game.config(`ramp = "linear"`, `ramp_rate = "1ms/s"`,
		`policy = "fixed"`, fmt.Sprintf("target = %q", target)))
	m.agent.command("reload")
	m.agent.command(fmt.Sprint("lag set 198.51.100.10:40000 ", lag))
	m.wantRiseSurvived("a lag comes, and a slow ramp", from)
	m.wantEndedAt(target+lag, m.lines[0])
	m.wantEndedAt(target, m.lines[1:]...)
}

func last(d time.Duration) rig.Span { return rig.Span{From: time.Now().Add(-d), To: time.Now()} }

// enetUpdates counts a packet's unreliable commands on one channel. ENet throws no others away.
func enetUpdates(payload []byte, channel byte) (updates int) {
	const (
		hasSentTime = 0x80
		reliable    = 6
		unreliable  = 7
		fragment    = 8
		unsequenced = 9
	)
	// By a command's number: its length without any data, and where the length of its data is.
	lengths := [16]int{
		1: 8, 2: 48, 3: 44, 4: 8, 5: 4, reliable: 6, unreliable: 8, fragment: 24, unsequenced: 8, 10: 12, 11: 16,
	}
	dataLengthAt := [16]int{reliable: 4, unreliable: 6, fragment: 6, unsequenced: 6}

	at := 2
	if len(payload) > 0 && payload[0]&hasSentTime != 0 {
		at = 4
	}
	for at < len(payload) {
		command := payload[at] & 0x0f
		length := lengths[command]
		if length == 0 || at+length > len(payload) {
			break
		}
		if offset := dataLengthAt[command]; offset > 0 {
			length += int(binary.BigEndian.Uint16(payload[at+offset:]))
		}
		if (command == unreliable || command == unsequenced) && payload[at+1] == channel {
			updates++
		}
		at += length
	}
	return updates
}
