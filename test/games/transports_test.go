package games

import (
	"cmp"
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
	// frame is the longest that a client waits before it answers.
	frame time.Duration
	// updatesIn counts the updates in a packet, for a game whose number of packets says little about them.
	updatesIn func(payload []byte) int
	// lowestUpRate, if set, stands for the clients' usual updates a second, where those vary by chance.
	lowestUpRate float64
	// start returns once the server listens on all addresses, and join once the player is in the game.
	start func(t *testing.T, host *rig.Host)
	join  func(t *testing.T, host *rig.Host, name, server string)
	// begin, if set, returns once those who have joined play together.
	begin func(m *playerLines)
}

// probeTime also gives a game's usual rates, and is long enough for ENet to know each line.
const probeTime = 6 * second

var nearToFar = []player{{distance: 10 * ms, host: 10}, {distance: 40 * ms, host: 11}, {distance: 70 * ms, host: 12}}

// play returns once players at 10, 40 and 70 ms are in the game.
func (game udpGame) play(t *testing.T, bed testbed) *playerLines {
	t.Helper()
	return game.playWith(t, bed, nearToFar)
}

// playWith takes at least two players.
func (game udpGame) playWith(t *testing.T, bed testbed, players []player) *playerLines {
	t.Helper()
	game.start(t, bed.server)
	m := &playerLines{t: t, testbed: bed, updatesIn: game.updatesIn}
	m.logSends()
	for _, p := range players {
		game.add(m, p)
	}
	if game.begin != nil {
		game.begin(m)
	}
	m.trimLines(players)
	m.roundTrips("without evenping", second)
	m.captureIfAsked(m.lines[1], 7*second)
	return m
}

// add returns once one more player is in the game.
func (game udpGame) add(m *playerLines, p player) *rig.Line {
	m.t.Helper()
	name := fmt.Sprint("p", len(m.lines))
	line := m.addLine(p)
	game.join(m.t, m.testbed.players, name, line.Addr)
	rig.Eventually(m.t, 5*second, func() error {
		if line.Up.FirstPacket().IsZero() {
			return fmt.Errorf("%s sends nothing", name)
		}
		return nil
	})
	return line
}

// wantLevelWithin looks at the last 3 s of that time, and then at 3 s more.
func (m *playerLines) wantLevelWithin(d, limit time.Duration) {
	m.t.Helper()
	from := time.Now()
	time.Sleep(d - 3*second)
	m.wantLevel(fmt.Sprint("after ", d), limit, 70*ms)
	m.usual.wantKept(m.t, "since the delays began to settle", rig.Span{From: from, To: time.Now()})
}

// config tells the agent nothing but the port, and the given settings.
func (game udpGame) config(settings ...string) string {
	return fmt.Sprintf("[[server]]\nname = \"game\"\ngame = \"udp\"\ngame_port = %d\n%s\n",
		game.port, strings.Join(settings, "\n"))
}

// isProbedAndLevelled has the agent beside the server.
func (game udpGame) isProbedAndLevelled(t *testing.T) {
	m := game.play(t, twoHosts(t, game.port))
	game.wantProbed(t, m.testbed.server)
	game.isLevelled(m)
}

// playOnFQ waits for as long as the probe would.
func (game udpGame) playOnFQ(t *testing.T) *playerLines {
	t.Helper()
	m := game.play(t, routerFor(t, game.port))
	time.Sleep(probeTime)
	return m
}

// isLevelled starts the agent in mid-game. Then a near player joins.
func (game udpGame) isLevelled(m *playerLines) {
	m.usual = ratesIn(m.t, m.lines, last(probeTime))
	for _, line := range m.lines {
		m.usual.rates[&line.Up] = cmp.Or(game.lowestUpRate, m.usual.rates[&line.Up])
	}
	agent := m.testbed.startAgent(game.config())
	m.wantLevelWithin(25*second, game.limit)
	game.wantFormatFound(m.t, agent)

	newcomer := game.add(m, player{distance: 10 * ms, host: 13})
	m.usual.wantKept(m.t, "while a newcomer joins", m.wantNewcomerLevel(newcomer, game.frame, 70*ms))
}

func (game udpGame) wantFormatFound(t *testing.T, agent agent) {
	t.Helper()
	status := agent.command("status")
	t.Log("\n" + status)
	if !strings.Contains(status+"\n", "packet format: "+game.format+"\n") {
		t.Errorf("want the format %s", game.format)
	}
}

// wantProbed leaves room for a client's wait, which the probe cannot take out.
func (game udpGame) wantProbed(t *testing.T, host *rig.Host) {
	t.Helper()
	const longestWait = 25 * ms
	command := fmt.Sprintf("%s probe --json --for %s --interface eth0 --game-port %d 2>/dev/null",
		rig.Binary(), probeTime, game.port)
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
	port: 27960, format: "quake3", limit: 2 * ms, frame: stockFrame,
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
	m.wantLevelWithin(15*second, openArenaByPort.limit)
	if status := agent.Command("status"); !strings.Contains(status, "names are unknown, and spectators count as players") {
		t.Errorf("got\n%s", status)
	}
}
