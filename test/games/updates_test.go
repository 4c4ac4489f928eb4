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

// directions picks one of a line's two.
var directions = []struct {
	name string
	of   func(*rig.Line) *rig.Traffic
}{
	{"down", func(l *rig.Line) *rig.Traffic { return &l.Down }},
	{"up", func(l *rig.Line) *rig.Traffic { return &l.Up }},
}

// UsualRates are the updates a second that players have without the agent.
type UsualRates struct {
	lines []*rig.Line
	// slowest gets no delay.
	slowest *rig.Line
	rates   map[*rig.Traffic]float64
}

// RatesIn takes the rates from a span without the agent.
func RatesIn(t *testing.T, lines []*rig.Line, span rig.Span) UsualRates {
	t.Helper()
	u := UsualRates{lines: lines, rates: map[*rig.Traffic]float64{}}
	u.slowest = slices.MaxFunc(lines, func(a, b *rig.Line) int { return int(a.RoundTrip(span) - b.RoundTrip(span)) })
	for _, direction := range directions {
		var rates []float64
		for _, line := range lines {
			traffic := direction.of(line)
			u.rates[traffic] = traffic.Rate(span)
			rates = append(rates, u.rates[traffic])
		}
		t.Logf("measured without evenping: %.1f updates a second %s", rates, direction.name)
	}
	if u.rates[&u.slowest.Down] == 0 {
		t.Fatal("the game sends no updates")
	}
	return u
}

// WantKept checks that no player loses updates, each way. What the undelayed player loses at the same time is not
// the agent's doing: the game has less to say, or the machine has stalled.
func (u UsualRates) WantKept(t *testing.T, when string, span rig.Span) {
	t.Helper()
	const (
		inAll        = 0.97
		inEachWindow = 0.90
	)
	for _, direction := range directions {
		undelayed := direction.of(u.slowest)
		var all, worst []percent
		for _, line := range u.lines {
			traffic := direction.of(line)
			kept := func(span rig.Span) percent {
				allowed := min(1, float64(len(undelayed.Updates(span)))/expected(u.rates[undelayed], span))
				return share(traffic, allowed*u.rates[traffic], span)
			}
			all = append(all, kept(span))
			worst = append(worst, worstWindow(span, kept))
		}
		t.Logf("measured %s: updates %s %v, and %v in the worst %s", when, direction.name, all, worst, window)
		if slices.Min(all) < inAll || slices.Min(worst) < inEachWindow {
			t.Errorf("want %s, and %s in each %s", percent(inAll), percent(inEachWindow), window)
		}
	}
}

// wantShare holds each line to a share of the slowest's usual rate in every window, with no allowance.
// All must run the same client. A direction in which the game sends no updates is left out.
func (u UsualRates) wantShare(t *testing.T, when string, least percent, span rig.Span, lines ...*rig.Line) {
	t.Helper()
	for _, direction := range directions {
		rate := u.rates[direction.of(u.slowest)]
		if rate == 0 {
			continue
		}
		var worst []percent
		for _, line := range lines {
			kept := func(span rig.Span) percent { return share(direction.of(line), rate, span) }
			worst = append(worst, worstWindow(span, kept))
		}
		t.Logf("measured %s: updates %s %v in the worst %s", when, direction.name, worst, window)
		if slices.Min(worst) < least {
			t.Errorf("want %s", least)
		}
	}
}

// percent is a share, of which 1 is all.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.0f%%", 100*float64(p)) }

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
