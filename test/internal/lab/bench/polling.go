package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"evenping/internal/game"
	"evenping/rcon"
	"evenping/test/internal/bot/match"
	"evenping/test/internal/rig"
)

// measurePolling polls a full server as the agent does. A poll's cost is lost in the noise of the
// game's own, so the server's CPU clock is read around each one as well.
func measurePolling(t rig.T, plan Plan) (figures []figure) {
	m := match.Start(t, 1, slices.Repeat([]time.Duration{20 * time.Millisecond}, serverSize))
	box, pid := m.Server()
	enter(t, box)
	descriptor, err := game.Lookup("quake3")
	rig.Must(t, err)
	client := rcon.NewClient(descriptor.Rcon, "127.0.0.1:27960")
	defer client.Close()
	poll := func() {
		rows, err := client.Poll(t.Context(), rig.Password)
		rig.Must(t, err)
		if len(rows) != serverSize {
			t.Fatalf("the server lists %d players, not %d", len(rows), serverSize)
		}
	}
	time.Sleep(3 * time.Second)
	poll()

	duration := cmp.Or(plan.Duration, 20*time.Second)
	idle := coreShare(t, pid, func() { time.Sleep(duration) })
	figures = append(figures, subject{"no polls", serverSize}.figure("the server's CPU", idle, "% of a core"))

	var costs, waits []float64 // of each poll, in milliseconds
	timedPoll := func() {
		cpuBefore := cpuTime(t, pid)
		start := now()
		poll()
		waits = append(waits, (now()-start).Seconds()*1000)
		preciseSleep(500 * time.Microsecond) // the clock moves on when the server sleeps again
		costs = append(costs, (cpuTime(t, pid)-cpuBefore).Seconds()*1000)
	}
	intervals := []time.Duration{1500 * time.Millisecond, 2 * time.Second, 5 * time.Second, 10 * time.Second}
	shares := map[time.Duration]float64{}
	for _, interval := range intervals {
		shares[interval] = coreShare(t, pid, func() {
			for range max(1, duration/interval) {
				time.Sleep(interval)
				timedPoll()
			}
		})
	}

	for _, interval := range intervals {
		of := subject{fmt.Sprint("every ", interval), serverSize}
		figures = append(figures,
			of.figure("the server's CPU", shares[interval], "% of a core"),
			of.figure("of that, for polls", 100*median(costs)/1000/interval.Seconds(), "% of a core"))
	}
	of := subject{"one poll", serverSize}
	return append(figures,
		of.figure("the server's CPU, median", median(costs), "ms"),
		of.figure("time to the answer, median", median(waits), "ms"))
}
