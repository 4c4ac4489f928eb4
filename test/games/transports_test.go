package games

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// udpGame says how to play a game that the agent is told nothing of but its port.
type udpGame struct {
	port uint16
	// format is the one that must be found.
	format string
	limit  time.Duration
	// start returns once the server listens on all addresses, and join once the player is in the game.
	start func(t *testing.T, host *rig.Host)
	join  func(t *testing.T, host *rig.Host, name, server string)
}

var nearToFar = []player{{distance: 10 * ms, host: 10}, {distance: 40 * ms, host: 11}, {distance: 70 * ms, host: 12}}

// play returns once players at 10, 40 and 70 ms are in the game.
func (game udpGame) play(t *testing.T, bed testbed) *playerLines {
	t.Helper()
	game.start(t, bed.server)
	m := &playerLines{t: t, testbed: bed}
	for i, p := range nearToFar {
		game.join(t, bed.players, fmt.Sprint("p", i), m.addLine(p).Addr)
	}
	m.trimLines(nearToFar)
	m.roundTrips("without evenping", second)
	m.captureIfAsked(m.lines[1], 7*second)
	return m
}

// wantLevelWithin30Seconds looks at the last 3 s of that time, and then at 3 s more.
func (m *playerLines) wantLevelWithin30Seconds(limit time.Duration) {
	m.t.Helper()
	time.Sleep(27 * second)
	m.wantLevel("after 30 s", limit, 70*ms)
}

// isProbedAndLevelled has the agent beside the server.
func (game udpGame) isProbedAndLevelled(t *testing.T) {
	bed := twoHosts(t, game.port)
	m := game.play(t, bed)
	game.wantProbed(t, bed.server)

	args := fmt.Sprint("--interface eth0 --backend userspace --game udp --game-port ", game.port)
	agent := bed.server.StartAgent(rig.Launch{Args: strings.Fields(args)})
	m.wantLevelWithin30Seconds(game.limit)
	status := agent.Command("status")
	t.Log("\n" + status)
	if !strings.Contains(status, "packet format: "+game.format+"\n") {
		t.Errorf("want the format %s", game.format)
	}
}

// wantProbed leaves room for a client's wait, which the probe cannot take out.
func (game udpGame) wantProbed(t *testing.T, host *rig.Host) {
	t.Helper()
	const longestWait = 25 * ms
	command := fmt.Sprintf("%s probe --json --for 6s --interface eth0 --game-port %d 2>/dev/null", rig.Binary(), game.port)
	probe := host.Start(exec.Command("sh", "-c", command))
	var report struct {
		Players []struct {
			Format    string
			RoundTrip float64 `json:"round_trip_ms"`
		}
	}
	code := probe.Wait()
	rig.Must(t, json.Unmarshal([]byte(probe.Output()), &report))
	t.Logf("the probe found %+v", report.Players)
	if code != 0 || len(report.Players) != len(nearToFar) {
		t.Fatalf("want three players and success, got exit code %d", code)
	}
	for i, p := range report.Players {
		excess := time.Duration(p.RoundTrip*float64(ms)) - nearToFar[i].distance
		if p.Format != game.format || excess < -2*ms || excess > longestWait {
			t.Errorf("want %s and %s for player %d", game.format, nearToFar[i].distance, i)
		}
	}
}

var openArenaByPort = udpGame{
	port: 27960, format: "quake3", limit: 2 * ms,
	start: func(t *testing.T, host *rig.Host) { StartServer(t, host) },
	join: func(t *testing.T, host *rig.Host, name, server string) {
		AwaitOutput(t, StartClient(t, host, name, server, Stock...).Process, "entered the game", 1)
	},
}

func TestEngineOpenArenaIsLevelByItsPortAlone(t *testing.T) {
	rig.NeedSlow(t, Programs...)
	openArenaByPort.isProbedAndLevelled(t)
}

func TestEngineOpenArenaIsLevelWithoutRcon(t *testing.T) {
	rig.NeedSlow(t, Programs...)
	bed := twoHosts(t, openArenaByPort.port)
	m := openArenaByPort.play(t, bed)
	args := strings.Fields("--interface eth0 --backend userspace --game openarena")
	agent := bed.server.StartAgent(rig.Launch{Args: args})
	m.wantLevelWithin30Seconds(openArenaByPort.limit)
	if status := agent.Command("status"); !strings.Contains(status, "names are unknown, and spectators count as players") {
		t.Errorf("got\n%s", status)
	}
}
