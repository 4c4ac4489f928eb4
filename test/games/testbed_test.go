package games

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

const (
	ms     = time.Millisecond
	second = time.Second

	kernelDir = "../../.cache/kernels/6.1"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// testbed is a server's host, the players' host, and an agent between them.
type testbed struct {
	server, players *rig.Host
	game            string
	// equalize starts the agent for OpenArena, with more flags. It runs until stop is called.
	equalize func(flags string) (stop func())
	// startAgent is for any game, and configure replaces the file that it then has. Only the device and backend are set.
	startAgent func(config string) agent
	configure  func(config string)
}

// agent is a running agent, on either backend.
type agent struct {
	command func(args string) string
	stop    func()
}

func addressPlayers(players *rig.Host, device string) {
	for host := 10; host < 15; host++ {
		players.IP(fmt.Sprintf("addr add 198.51.100.%d/24 dev %s", host, device))
	}
}

// gameBox has the agent beside the server.
func gameBox(t *testing.T) testbed {
	t.Helper()
	rig.NeedSlow(t, Programs...)
	bed := twoHosts(t, 27960)
	bed.equalize = func(flags string) func() { return StartAgent(bed.server, flags).Stop }
	return bed
}

// twoHosts has no agent yet.
func twoHosts(t *testing.T, port uint16) testbed {
	t.Helper()
	return twoHostsOn(t, "userspace", port)
}

// twoHostsOn can have fq only in a guest.
func twoHostsOn(t *testing.T, backend string, port uint16) testbed {
	t.Helper()
	bed := testbed{server: rig.NewHost(t), players: rig.NewHost(t), game: fmt.Sprint("198.51.100.1:", port)}
	bed.server.Connect("eth0", bed.players, "eth0", "")
	bed.server.IP("addr add 198.51.100.1/24 dev eth0")
	addressPlayers(bed.players, "eth0")

	path := filepath.Join(t.TempDir(), "evenping.toml")
	bed.configure = func(config string) { writeSettings(t, path, config) }
	bed.startAgent = func(config string) agent {
		bed.configure(config)
		args := []string{"--interface", "eth0", "--backend", backend, "--config", path}
		a := bed.server.StartAgent(rig.Launch{Args: args})
		return agent{command: a.Command, stop: a.Stop}
	}
	return bed
}

// router is routerFor OpenArena.
func router(t *testing.T) testbed {
	t.Helper()
	rig.NeedSlow(t, Programs...)
	return routerFor(t, 27960)
}

// routerFor has the agent on fq, in a VM that routes for the server.
// The name of a test that uses it ends in OnFQ, so that `make test-all` runs no other VM beside it.
func routerFor(t *testing.T, port uint16) testbed {
	t.Helper()
	rig.NeedSlow(t, vm.HostPrograms...)
	r := StartRouter(t, kernelDir)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.Output())
		}
	})
	addressPlayers(r.Players, "players0")
	bed := testbed{server: r.Server, players: r.Players, game: fmt.Sprint(RoutedServer, ":", port)}
	bed.equalize = func(flags string) func() { return r.Run("--game quake3 --rcon " + RoutedServer + " " + flags) }
	bed.configure = func(config string) { r.WriteFile("/evenping.toml", config) }
	bed.startAgent = func(config string) agent {
		bed.configure(config)
		return agent{command: r.Command, stop: r.Run("--config /evenping.toml")}
	}
	return bed
}

// player says who joins a match.
type player struct {
	distance time.Duration
	host     int // the last byte of their address
	settings []string
}

// match is real OpenArena clients on a real server.
type match struct {
	playerLines
	server  Engine
	clients []Engine
}

// startMatch returns once everyone plays, and each line has been trimmed to its distance.
func (bed testbed) startMatch(t *testing.T, settings []string, players ...player) *match {
	t.Helper()
	return bed.joinMatch(t, StartServer(t, bed.server, settings...), players...)
}

// joinMatch is startMatch on a server that runs already.
func (bed testbed) joinMatch(t *testing.T, server Engine, players ...player) *match {
	t.Helper()
	m := &match{playerLines: playerLines{t: t, testbed: bed}, server: server}
	for i, p := range players {
		line := m.addLine(p)
		m.clients = append(m.clients, StartClient(t, bed.players, fmt.Sprint("p", i), line.Addr, p.settings...))
	}
	AwaitOutput(t, m.server.Process, "ClientBegin", len(players))
	time.Sleep(second)
	m.trimLines(players)
	return m
}

// playerLines puts the players of any game at their distances, and times their round trips.
type playerLines struct {
	t       *testing.T
	testbed testbed
	lines   []*rig.Line
	// updatesIn counts the game's updates in a packet. If it is nil, each packet is one.
	updatesIn func(payload []byte) int
	usual     usualRates
	// sends is there after logSends.
	sends *rig.SendLog
}

// logSends lets the game's own packets be timed from now on.
func (m *playerLines) logSends() {
	m.sends = rig.LogSends(m.testbed.server, netip.MustParseAddrPort(m.testbed.game).Port())
}

func (m *playerLines) addLine(p player) *rig.Line {
	from := fmt.Sprintf("198.51.100.%d:%d", p.host, 40000+len(m.lines))
	line := rig.NewLine(m.testbed.players, from, m.testbed.server, m.testbed.game, p.distance)
	line.Down.CountWith(m.updatesIn)
	line.Up.CountWith(m.updatesIn)
	m.lines = append(m.lines, line)
	return line
}

// trimLines takes off the millisecond or two that the proxy and the router need themselves.
// It also notes the game's usual rates, so no agent may run yet.
func (m *playerLines) trimLines(players []player) {
	m.t.Helper()
	span := rig.Watch(2 * second)
	for i, line := range m.lines {
		extra := line.RoundTrip(span) - players[i].distance
		if extra.Abs() > 8*ms {
			m.t.Fatalf("the rig's line of %s takes %s longer", players[i].distance, extra)
		}
		line.Lengthen(-extra)
	}
	m.usual = ratesIn(m.t, m.lines, span)
}

// settle gives the agent time to level the players. The game must not suffer meanwhile.
func (m *playerLines) settle(d time.Duration) {
	m.t.Helper()
	m.usual.wantKept(m.t, "while the delays settle", rig.Watch(d))
}

// roundTrips watches for the time d, and returns each player's median.
func (m *playerLines) roundTrips(when string, d time.Duration) (rtts []time.Duration) {
	m.t.Helper()
	span := rig.Watch(d)
	for _, line := range m.lines {
		rtts = append(rtts, line.RoundTrip(span).Round(ms/10))
	}
	m.t.Logf("measured %s: %v, spread %s", when, rtts, spread(rtts))
	return rtts
}

// eachSecond waits for the span to end, and returns the player's mean round trip in each second. It needs logSends.
func (m *playerLines) eachSecond(line *rig.Line, span rig.Span) []time.Duration {
	m.t.Helper()
	time.Sleep(time.Until(span.To.Add(300 * ms))) // for the last packets to arrive
	return m.sends.RoundTrips(line, span)
}

func worstError(rtts []time.Duration, target time.Duration) time.Duration {
	return max(slices.Max(rtts)-target, target-slices.Min(rtts)).Round(ms / 100)
}

func inMilliseconds(rtts []time.Duration) string {
	var figures []float64
	for _, rtt := range rtts {
		figures = append(figures, float64(rtt)/float64(ms))
	}
	return fmt.Sprintf("%.1f", figures)
}

func spread(rtts []time.Duration) time.Duration { return slices.Max(rtts) - slices.Min(rtts) }

// wantSpread judges the last 6 s together. Limits need a millisecond of room for a busy machine, or an emulated router.
func (m *playerLines) wantSpread(limit time.Duration) {
	m.t.Helper()
	span := rig.Span{From: time.Now().Add(-6 * second), To: time.Now()}
	var rtts []time.Duration
	for _, line := range m.lines {
		rtts = append(rtts, line.RoundTrip(span).Round(ms/100))
	}
	m.t.Logf("measured over both: %v, spread %s", rtts, spread(rtts))
	if spread(rtts) > limit {
		m.t.Errorf("want them within %s of each other", limit)
	}
}

// wantLevel looks twice, so that a loop that only swings past the target fails.
func (m *playerLines) wantLevel(when string, limit, target time.Duration) {
	m.t.Helper()
	from := time.Now()
	for range 2 {
		rtts := m.roundTrips(when, 3*second)
		least := slices.Min(rtts)
		most := slices.Max(rtts)
		if most-least > limit || least < target-limit || most > target+limit {
			m.t.Errorf("want them within %s of each other and of %s", limit, target)
		}
	}
	m.usual.wantKept(m.t, when, rig.Span{From: from, To: time.Now()})
}
