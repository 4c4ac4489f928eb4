package test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

const tcpConfig = "[[server]]\ngame = \"tcp\"\ngame_port = 25565\n"

var tcpDistances = []time.Duration{10 * ms, 40 * ms, 70 * ms, 100 * ms, 140 * ms}

// tcpGame is a TCP game with players at 10, 40, 70, 100 and 140 ms.
type tcpGame struct {
	t *testing.T
	// box runs the agent, on its eth0. As a gateway it routes for the server.
	box, router, players *rig.Host
	server               *rig.EchoServer
	game                 string
	addrs                []netip.Addr
}

func newTCPGame(t *testing.T, gateway, ipv6 bool) *tcpGame {
	t.Helper()
	l := backendLAN(t)
	router := l.players
	server := l.box
	g := &tcpGame{t: t, box: l.box, router: router, players: rig.NewHost(t), game: "198.51.100.1:25565"}
	format := "203.0.113.%d"
	bits := 24
	if ipv6 {
		g.game = "[2001:db8::1]:25565"
		format = "2001:db8:1::%d"
		bits = 64
	}
	if gateway {
		server = rig.NewHost(t)
		g.game = "192.0.2.2:25565"
		l.box.Forward()
		l.box.Connect("eth1", server, "eth0", "")
		l.box.IP("addr add 192.0.2.1/24 dev eth1")
		server.IP("addr add 192.0.2.2/24 dev eth0", "route add default via 192.0.2.1")
	}
	distances := map[netip.Addr]time.Duration{}
	for i, distance := range tcpDistances {
		g.addrs = append(g.addrs, netip.MustParseAddr(fmt.Sprintf(format, 10+i)))
		distances[g.addrs[i]] = distance
	}
	rig.Internet(router, g.players, distances)
	router.Forward()
	router.IP("route add 203.0.113.0/24 dev wan0", "route add 2001:db8:1::/64 dev wan0",
		"route add 192.0.2.0/24 via 198.51.100.1")
	l.box.IP("route add default via 198.51.100.10", "route add 2001:db8:1::/64 via 2001:db8::10")
	for _, addr := range g.addrs {
		g.players.IP(fmt.Sprintf("addr add %s/%d dev wan0", addr, bits))
	}
	g.players.IP("route add default dev wan0", "route add 2001:db8::/64 dev wan0")
	g.server = rig.NewEchoServer(server, 25565)
	return g
}

func (g *tcpGame) startAgent() *rig.Agent {
	return g.box.StartAgent(rig.Launch{
		Args: []string{"--backend", backend}, Config: tcpConfig, Unprivileged: true, Capabilities: capabilitiesOf[backend],
	})
}

// connect tries again if the rig's line delivered the handshake late. Of a client whose acknowledgements
// all wait, for a timer or for its next message, that is the only exact sample, and the agent would keep it.
func (g *tcpGame) connect(player int, delayACKs bool) (client rig.EchoClient) {
	g.t.Helper()
	handshakes, stop := rig.LogHandshakes(g.router, "eth0")
	defer stop()
	rig.Eventually(g.t, 30*second, func() error {
		client = rig.NewEchoClient(g.players, g.addrs[player], g.game, delayACKs)
		if late := handshakes.RoundTrip(client.Addr) - tcpDistances[player]; late > 2*ms {
			client.Conn.Close()
			return fmt.Errorf("the machine is too busy: the rig's line delivered the handshake %s late", late)
		}
		return nil
	})
	return client
}

// play has each of four clients acknowledge in its own way.
func (g *tcpGame) play() (clients []rig.EchoClient, stop func()) {
	patterns := []struct {
		hertz, burst int
		delayACKs    bool
	}{{10, 3, false}, {50, 1, false}, {20, 1, false}, {8, 1, true}}
	for i, pattern := range patterns {
		clients = append(clients, g.connect(i, pattern.delayACKs))
	}
	var stops []func()
	for i, pattern := range patterns {
		stops = append(stops, clients[i].Play(pattern.hertz, pattern.burst))
	}
	return clients, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func TestTheProbeTimesTCPPlayers(t *testing.T) {
	parallel(t)
	for name, ipv6 := range map[string]bool{"IPv4": false, "IPv6": true} {
		t.Run(name, func(t *testing.T) {
			g := newTCPGame(t, false, ipv6)
			player := g.connect(1, false)
			player.Play(20, 1)
			g.connect(0, false) // it stays silent

			probe := g.box.Spawn("probe", rig.Launch{Args: strings.Fields("--game-port 25565 --interface eth0 --for 2s")})
			code := probe.Wait()
			var rtt float64
			_, row, _ := strings.Cut(probe.Output(), player.Addr)
			_, _ = fmt.Sscanf(row, " tcp %f", &rtt) // it stays 0
			// The client may wait 10 ms, and acknowledge with its next message.
			if code != 0 || rtt < 39 || rtt > 53 || strings.Count(probe.Output(), "tcp") != 2 {
				t.Errorf("want one player at 40 ms; exit code %d, after\n%s", code, probe.Output())
			}
			wantText(t, probe.Output(), "evenping run --game tcp --game-port 25565")
		})
	}
}

// wantLevel looks once in a guest. On a real clock a stall is a change of the lines, which takes time to pass.
func (g *tcpGame) wantLevel(clients []rig.EchoClient) {
	g.t.Helper()
	if rig.Guest() {
		rig.Must(g.t, g.checkLevel(clients))
		return
	}
	rig.Eventually(g.t, 20*second, func() error { return g.checkLevel(clients) })
}

func (g *tcpGame) checkLevel(clients []rig.EchoClient) error {
	g.t.Helper()
	var rtts []time.Duration
	span := rig.Watch(3 * second)
	for _, c := range clients {
		rtts = append(rtts, rig.Quantile(c.Holds(span), 0.5).Round(ms/100))
	}
	// The slowest client gets no delay, so what varies in its round trips is the machine's doing.
	var late time.Duration
	if !rig.Guest() {
		slowest := clients[len(clients)-1].Holds(span)
		late = min(rig.Quantile(slowest, 0.75)-slices.Min(slowest), 5*ms)
	}
	g.t.Logf("measured: round trips of %v, on lines that were %s late", rtts, late)
	if slices.Max(rtts)-slices.Min(rtts) > 3*ms+late || slices.Max(rtts) > 105*ms+late {
		return fmt.Errorf("want %v within %s of each other, and of the slowest", rtts, 3*ms+late)
	}
	return nil
}

func (g *tcpGame) retransmissions(clients []rig.EchoClient) int {
	count := g.server.Retransmissions()
	for _, client := range clients {
		count += client.Retransmissions()
	}
	return count
}

func TestFourTCPClientsEndLevel(t *testing.T) {
	parallel(t)
	for name, c := range map[string]struct{ gateway, ipv6, late bool }{
		"on the game box":                        {},
		"on a gateway":                           {gateway: true},
		"over IPv6, with the agent started late": {ipv6: true, late: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newTCPGame(t, c.gateway, c.ipv6)
			var agent *rig.Agent
			if !c.late {
				agent = g.startAgent()
			}
			clients, stop := g.play()
			var atAttach int
			if c.late {
				time.Sleep(3 * second) // the connections get older than the agent
				agent = g.startAgent()
				// A start can cost a segment, as the agent adds its qdiscs. Nobody is delayed this early.
				time.Sleep(second)
				atAttach = g.retransmissions(clients)
				t.Logf("measured: %d segments were sent again as the agent attached", atAttach)
			}
			// The furthest client only keeps its connection alive, and opens others for a moment.
			rig.NewEchoClient(g.players, g.addrs[4], g.game, false).Play(1, 1)
			for range 4 {
				stop := rig.NewEchoClient(g.players, g.addrs[4], g.game, false).Play(20, 1)
				time.Sleep(3 * second)
				stop()
			}
			time.Sleep(2 * second) // in which the last of them could still raise the target
			g.wantLevel(clients)
			wantText(t, agent.Command("status"), "tcp:25565: ok", "wire", "equalized", "idle")

			stop()
			for _, client := range clients {
				client.WantIntact()
			}
			if retransmitted := g.retransmissions(clients) - atAttach; retransmitted > 0 && rig.Guest() {
				t.Errorf("%d segments were sent again", retransmitted)
			}
		})
	}
}
