package games

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/trace"
)

var recordings = flag.String("lines", "", "an absolute pattern for files of recorded lines, to play instead of generated ones")

// lineRole says who has the varying line in a match with one steady player.
type lineRole struct {
	name string
	// varying and steady are the two players' usual round trips.
	varying, steady time.Duration
	locked          bool
}

var lineRoles = []lineRole{
	{name: "slowest", varying: 70 * ms, steady: 10 * ms},
	{name: "nearest", varying: 40 * ms, steady: 70 * ms},
	{name: "locked", varying: 70 * ms, steady: 10 * ms, locked: true},
}

// Against the server's 20 Hz, a client at 30 Hz is in step, and one at 31 Hz is not.
var lineClientRates = []int{31, 30}

func TestRealLinesAreLevelInUserSpace(t *testing.T) { realLinesAreLevel(t, "userspace") }
func TestRealLinesAreLevelOnFQ(t *testing.T)        { realLinesAreLevel(t, "fq") }

func realLinesAreLevel(t *testing.T, backend string) {
	if !enterGuest(t) {
		return
	}
	lines := trace.Fitted
	roles := lineRoles
	rates := lineClientRates
	switch {
	case *recordings != "":
		var err error
		lines, err = trace.Recorded(*recordings)
		rig.Must(t, err)
	case !*everyLine:
		lines = lines[:1]
		roles = roles[:1]
		rates = rates[:1]
	}
	for _, line := range lines {
		for _, role := range roles {
			for _, hertz := range rates {
				t.Run(fmt.Sprintf("%s,%s,%dHz", line.Name, role.name, hertz), func(t *testing.T) {
					role.isLevel(t, backend, scriptedQuake3.game(20, hertz), line.Line(rand.New(rand.NewPCG(1, 2))))
				})
			}
		}
	}
}

func (r lineRole) isLevel(t *testing.T, backend string, game udpGame, replayed *trace.Trace) {
	const minutes = 10
	distance := r.varying - trace.TrimmedMean(replayed.Values)
	players := []player{{distance: distance, host: 10}, {distance: r.steady, host: 11}}
	m := game.playWith(t, twoHostsOn(t, backend, game.port), players)
	varying := m.lines[0]
	steady := m.lines[1]
	slowest := varying
	if r.steady > r.varying {
		slowest = steady
	}
	unheld := slowest.MeanHold(rig.Watch(2 * second))

	varying.Replay(replayed)
	agent := m.testbed.startAgent(scriptedQuake3.config(m.testbed))
	time.Sleep(time.Minute)
	if r.locked {
		t.Log(agent.command("match start final"))
	}
	span := rig.Watch(minutes * time.Minute)
	time.Sleep(second) // for the last probes to come back

	var differences []time.Duration
	var missed int
	for _, minute := range span.Cut(time.Minute) {
		difference := varying.TrimmedRoundTrip(minute) - steady.TrimmedRoundTrip(minute)
		differences = append(differences, difference)
		if difference.Abs() > 3*ms {
			missed++
		}
	}
	added := slowest.MeanHold(span) - unheld
	t.Logf("measured: %d of %d minutes are over 3 ms apart, and the slowest got %s; each minute, in ms: %s",
		missed, minutes, added.Round(ms/100), inMilliseconds(differences))
	if missed > 1 || added >= 2*ms {
		t.Error("want at most one, and under 2 ms")
	}
}
