package games

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/test/internal/rig"
)

var enginesFolder = flag.String("engines", "", "the folder with the engines that Debian lacks")

// builtEngine returns the folder of an engine that was built by hand.
func builtEngine(t *testing.T, name string) string {
	t.Helper()
	rig.NeedSlow(t)
	if *enginesFolder == "" {
		t.Skip("this needs an engine that was built by hand: make test-built-engines ENGINES=FOLDER")
	}
	folder := filepath.Join(*enginesFolder, name)
	_, err := os.Stat(folder)
	rig.Must(t, err)
	return folder
}

// realGame says how to play a game on its real server.
type realGame struct {
	// name is what the agent gets as --game.
	name string
	port uint16
	// slowStart is the time that the agent needs at first, beyond the usual.
	slowStart time.Duration
	// start returns once the server listens on all addresses, with rig.Password for rcon.
	// So does changeMap once the server has loaded a map again.
	start func(t *testing.T, host *rig.Host) (changeMap func())
	// join returns once the player is in the game, and so does reconnect. The player follows a change of map.
	join func(t *testing.T, host *rig.Host, name, server string) (reconnect func())
}

// levelsThroughAMapChangeAndAReconnect runs the agent on its defaults, for players at 10, 40 and 70 ms.
func levelsThroughAMapChangeAndAReconnect(t *testing.T, game realGame) {
	const (
		limit   = 3 * ms
		slowest = 70 * ms
		// The players' delays are known by then, and only have to be found again.
		recovery = 5 * second
	)
	bed := twoHosts(t, game.port)
	changeMap := game.start(t, bed.server)
	m := playerLines{t: t, testbed: bed}
	m.logSends()
	var reconnects []func()
	for i, p := range nearToFar {
		line := m.addLine(p)
		reconnects = append(reconnects, game.join(t, bed.players, fmt.Sprint("p", i), line.Addr))
	}
	m.trimLines(nearToFar)
	m.roundTrips("without evenping", second)
	m.captureIfAsked(m.lines[1], 3200*ms)

	args := fmt.Sprintf("--interface eth0 --backend userspace --game %s --rcon 127.0.0.1:%d", game.name, game.port)
	agent := bed.server.StartAgent(rig.Launch{Args: strings.Fields(args)})
	wantLevel := func(when string) {
		t.Helper()
		m.wantLevel(when, limit, slowest)
		t.Log("\n" + agent.Command("status"))
	}
	m.settle(game.slowStart + settlingTime)
	wantLevel("with evenping")
	wantNoLossShown(t, agent.Command)

	changeMap()
	time.Sleep(recovery)
	wantLevel("after a map change")

	// The nearest player has the most to gain from a reconnect.
	reconnects[0]()
	time.Sleep(recovery)
	wantLevel("after a reconnect")

	newcomer := m.addLine(player{distance: 10 * ms, host: 13})
	game.join(t, bed.players, "p3", newcomer.Addr)
	frame := time.Duration(float64(second) / m.usual.rates[&m.lines[0].Up])
	m.wantNewcomerLevel(newcomer, frame, slowest)
}

// wantNoLossShown is for lines that lose nothing. It returns how many players have a figure for loss.
func wantNoLossShown(t *testing.T, command func(args string) string) (shown int) {
	t.Helper()
	var status api.Status
	rig.Must(t, json.Unmarshal([]byte(command("status --json")), &status))
	for _, p := range status.Servers[0].Players {
		if p.Loss == nil {
			continue
		}
		shown++
		if *p.Loss > 0 {
			t.Errorf("%s is shown with a loss of %.1f%%", p.Name, *p.Loss)
		}
	}
	return shown
}
