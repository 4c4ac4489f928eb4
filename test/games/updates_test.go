package games

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// window is the time over which updates are counted.
const window = 3 * second

// direction picks one of a line's two.
type direction func(*rig.Line) *rig.Traffic

func down(l *rig.Line) *rig.Traffic { return &l.Down }
func up(l *rig.Line) *rig.Traffic   { return &l.Up }

// usualRates are the updates a second that players have without the agent.
type usualRates struct {
	lines []*rig.Line
	// slowest gets no delay.
	slowest *rig.Line
	rates   map[*rig.Traffic]float64
	// senders has the processes that are forgiven the time in which they wait for a core.
	senders map[*rig.Traffic]*rig.CoreWaits
}

// ratesIn takes the rates from a span without the agent.
func ratesIn(t *testing.T, lines []*rig.Line, span rig.Span) usualRates {
	t.Helper()
	u := usualRates{lines: lines, rates: map[*rig.Traffic]float64{}}
	u.slowest = slices.MaxFunc(lines, func(a, b *rig.Line) int { return int(a.RoundTrip(span) - b.RoundTrip(span)) })
	for i, line := range lines {
		u.rates[&line.Down] = line.Down.Rate(span)
		u.rates[&line.Up] = line.Up.Rate(span)
		t.Logf("measured without evenping: player %d has %.1f updates a second down, and %.1f up",
			i, u.rates[&line.Down], u.rates[&line.Up])
	}
	if u.rates[&u.slowest.Down] == 0 {
		t.Fatal("the game sends no updates")
	}
	return u
}

// wantKept checks that no player loses updates, each way. What the undelayed player loses at the same time is not
// the agent's doing: the game has less to say, or the machine has stalled.
func (u usualRates) wantKept(t *testing.T, when string, span rig.Span) {
	t.Helper()
	const (
		inAll        = 0.97
		inEachWindow = 0.90
	)
	kept := func(line *rig.Line, of direction) (all, worst percent) {
		undelayed := of(u.slowest)
		keptIn := func(span rig.Span) percent {
			allowed := min(1, float64(len(undelayed.Updates(span)))/expected(u.rates[undelayed], span))
			if waits := u.senders[of(line)]; waits != nil {
				allowed = min(allowed, 1-waits.Share(span))
			}
			return share(of(line), allowed*u.rates[of(line)], span)
		}
		return keptIn(span), worstWindow(span, keptIn)
	}
	for i, line := range u.lines {
		allDown, worstDown := kept(line, down)
		allUp, worstUp := kept(line, up)
		t.Logf("measured %s: player %d keeps %s down and %s up; in the worst %s, %s and %s",
			when, i, allDown, allUp, window, worstDown, worstUp)
		if waits := u.senders[&line.Up]; waits != nil {
			t.Logf("measured %s: player %d waits for a core for %s of the time", when, i, percent(waits.Share(span)))
		}
		if min(allDown, allUp) < inAll || min(worstDown, worstUp) < inEachWindow {
			t.Errorf("want %s, and %s in each %s", percent(inAll), percent(inEachWindow), window)
		}
	}
}

// forgiveBusyClients allows for a busy machine: a client that waits for a core skips frames, and so packets.
func (m *match) forgiveBusyClients() {
	m.usual.senders = map[*rig.Traffic]*rig.CoreWaits{}
	for i, client := range m.clients {
		m.usual.senders[&m.lines[i].Up] = rig.WatchCoreWaits(m.t, client.Process)
	}
}

// worstShare compares a player's worst window with the slowest's usual rate, with no allowance for the machine.
// Both must run the same client.
func (u usualRates) worstShare(line *rig.Line, of direction, span rig.Span) percent {
	return worstWindow(span, func(span rig.Span) percent { return share(of(line), u.rates[of(u.slowest)], span) })
}

// updatesEachSecond is for the log.
func updatesEachSecond(traffic *rig.Traffic, span rig.Span) (counts []int) {
	for _, second := range span.Cut(time.Second) {
		counts = append(counts, len(traffic.Updates(second)))
	}
	return counts
}

// percent is a share, of which 1 is all.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.1f%%", 100*float64(p)) }

// share is at most all. It forgives one update, which may fall on either side of the span's edge.
func share(traffic *rig.Traffic, rate float64, span rig.Span) percent {
	return percent(min(1, float64(len(traffic.Updates(span))+1)/expected(rate, span)))
}

func expected(rate float64, span rig.Span) float64 {
	return max(1, math.Round(rate*span.To.Sub(span.From).Seconds()))
}

// worstWindow tries one every quarter of a second.
func worstWindow(span rig.Span, kept func(rig.Span) percent) percent {
	worst := kept(span)
	for from := span.From; !from.Add(window).After(span.To); from = from.Add(250 * time.Millisecond) {
		worst = min(worst, kept(rig.Span{From: from, To: from.Add(window)}))
	}
	return worst
}
