package games

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

var everyLine = flag.Bool("every-line", false, "play each kind of varying line, as the slowest and not")

func TestClientsInStepEndLevelInUserSpace(t *testing.T) { clientsInStepEndLevel(t, gameBox) }
func TestClientsInStepEndLevelOnFQ(t *testing.T)        { clientsInStepEndLevel(t, router) }

func clientsInStepEndLevel(t *testing.T, newBed func(*testing.T) testbed) {
	for name, players := range map[string][]player{
		"the nearest": threePlayers(InStep, Tuned, Tuned),
		"all":         threePlayers(InStep, InStep, InStep),
	} {
		t.Run(name, func(t *testing.T) {
			bed := newBed(t)
			m := bed.startMatch(t, nil, players...)
			bed.equalize("")
			time.Sleep(2 * settlingTime) // a probe of 50 ms has more steps
			m.wantLevel("on the wire", 3*ms, 60*ms)
			m.wantLevel("later", 3*ms, 60*ms)
		})
	}
}

func TestANewcomerIsLevelAtOnceInUserSpace(t *testing.T) { aNewcomerIsLevelAtOnce(t, gameBox(t)) }
func TestANewcomerIsLevelAtOnceOnFQ(t *testing.T)        { aNewcomerIsLevelAtOnce(t, router(t)) }

func aNewcomerIsLevelAtOnce(t *testing.T, bed testbed) {
	const ramp = 8 * 50 * ms
	m := bed.startMatch(t, nil, player{40 * ms, 11, Tuned}, player{60 * ms, 12, Tuned})
	bed.equalize("")
	time.Sleep(settlingTime)

	joined := len(m.clients)
	// join returns when the server has the client's first move.
	join := func(p player) (Engine, *rig.Line) {
		line := m.addLine(p)
		client := StartClient(t, bed.players, fmt.Sprint("p", joined), line.Addr, p.settings...)
		joined++
		AwaitOutput(t, m.server.Process, "ClientBegin", joined)
		return client, line
	}
	wantLevel := func(when string, line *rig.Line) {
		t.Helper()
		span := rig.Watch(second)
		time.Sleep(100 * ms) // for the last probes to come back
		got := line.RoundTrip(span)
		slowest := m.lines[1].RoundTrip(span)
		t.Logf("measured %s: %s, and the slowest has %s", when, got.Round(ms/10), slowest.Round(ms/10))
		if (got - slowest).Abs() > 3*ms {
			t.Error("want them within 3 ms")
		}
	}

	for i, settings := range [][]string{Stock, Tuned} {
		newcomer := player{10 * ms, 10 + 3*i, settings}
		client, line := join(newcomer)
		time.Sleep(3*second + ramp)
		wantLevel("3 s and the ramp after a newcomer's first move", line)
		client.Type("disconnect")
		time.Sleep(12 * second) // longer than the agent keeps a player, and the kernel a flow

		client, line = join(newcomer)
		wantLevel("in their first second after coming back", line)
		client.Type("disconnect")
	}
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
	l.vary(t, m.lines[0])
	unheld := m.lines[slowest].MeanHold(rig.Watch(2 * second))
	bed.equalize("")
	time.Sleep(25 * second)

	span := rig.Watch(time.Minute)
	time.Sleep(second) // for the last probes to come back
	rtts := []time.Duration{m.lines[0].MeanRoundTrip(span).Round(ms / 10), m.lines[1].MeanRoundTrip(span).Round(ms / 10)}
	added := m.lines[slowest].MeanHold(span) - unheld
	t.Logf("measured means of %v, spread %s; the slowest got %s", rtts, spread(rtts), added.Round(ms/10))
	if spread(rtts) > max(5*ms, slices.Max(rtts)/10) || added >= 2*ms {
		t.Error("want them within 5 ms or a tenth, and under 2 ms added to the slowest")
	}
}

func (l varyingLine) vary(t *testing.T, line *rig.Line) {
	t.Helper()
	if l.perSecond == 0 {
		line.Spread(l.mean)
		return
	}
	random := rand.New(rand.NewPCG(1, uint64(l.mean)))
	var drawn time.Duration
	rig.Repeat(t, l.perSecond, func() {
		next := time.Duration(random.ExpFloat64() * float64(l.mean)).Round(ms / 10)
		line.Lengthen(next - drawn)
		drawn = next
	})
}
