package games

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/trace"
)

var everyLine = flag.Bool("every-line", false, "play each kind of varying line, as the slowest and not")

func TestAClientInStepEndsLevelInUserSpace(t *testing.T) { aClientInStepEndsLevel(t, gameBox(t)) }
func TestAClientInStepEndsLevelOnFQ(t *testing.T)        { aClientInStepEndsLevel(t, router(t)) }

func aClientInStepEndsLevel(t *testing.T, bed testbed) {
	m := bed.startMatch(t, nil, threePlayers(InStep, Tuned, Tuned)...)
	bed.equalize("")
	m.settle(12 * second)
	m.wantLevel("on the wire", 3*ms, 60*ms)
}

// varyingLine has a round trip from an exponential distribution, drawn so many times a second, or for each packet.
type varyingLine struct {
	mean      time.Duration
	perSecond int
	slowest   bool
}

func (l varyingLine) String() string {
	drawn := fmt.Sprintf("%d times a second", l.perSecond)
	if l.perSecond == 0 {
		drawn = "for each packet"
	}
	return fmt.Sprintf("%s %s, slowest %t", l.mean, drawn, l.slowest)
}

func TestAVaryingLineIsLevelledInUserSpace(t *testing.T) {
	varyingLinesAreLevelled(t, gameBox, varyingLine{mean: 25 * ms, perSecond: 5, slowest: true})
}

func TestAVaryingLineIsLevelledOnFQ(t *testing.T) {
	varyingLinesAreLevelled(t, router, varyingLine{mean: 25 * ms})
}

func varyingLinesAreLevelled(t *testing.T, newBed func(*testing.T) testbed, usual varyingLine) {
	lines := []varyingLine{usual}
	if *everyLine {
		t.Parallel() // the two backends, or it takes 40 minutes
		lines = nil
		for _, mean := range []time.Duration{25 * ms, 60 * ms} {
			for _, perSecond := range []int{1, 5, 0} {
				lines = append(lines, varyingLine{mean, perSecond, true}, varyingLine{mean, perSecond, false})
			}
		}
	}
	for _, l := range lines {
		t.Run(l.String(), func(t *testing.T) { l.isLevelled(t, newBed(t)) })
	}
}

// isLevelled has the line against one steady player, who is at 10 ms or else well above the line's mean.
func (l varyingLine) isLevelled(t *testing.T, bed testbed) {
	steady := player{2*l.mean + 10*ms, 11, Tuned}
	slowest := 1
	if l.slowest {
		steady.distance = 10 * ms
		slowest = 0
	}
	m := bed.startMatch(t, nil, player{3 * ms, 10, Stock}, steady)
	l.vary(m.lines[0])
	unheld := m.lines[slowest].MeanHold(rig.Watch(2 * second))
	bed.equalize("")
	m.settle(25 * second)

	span := rig.Watch(time.Minute)
	time.Sleep(second) // for the last probes to come back
	rtts := []time.Duration{m.lines[0].MeanRoundTrip(span).Round(ms / 10), m.lines[1].MeanRoundTrip(span).Round(ms / 10)}
	added := m.lines[slowest].MeanHold(span) - unheld
	t.Logf("measured means of %v, spread %s; the slowest got %s", rtts, spread(rtts), added.Round(ms/10))
	if spread(rtts) > max(5*ms, slices.Max(rtts)/10) || added >= 2*ms {
		t.Error("want them within 5 ms or a tenth, and under 2 ms added to the slowest")
	}
}

func (l varyingLine) vary(line *rig.Line) {
	if l.perSecond == 0 {
		line.Spread(l.mean)
		return
	}
	random := rand.New(rand.NewPCG(1, uint64(l.mean)))
	drawn := trace.Redrawn(l.mean, second/time.Duration(l.perSecond))
	line.Replay(drawn(random))
}
