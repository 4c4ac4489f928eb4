package games

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

const (
	openTTDProgram = "/usr/games/openttd"
	openTTDPort    = 3979
	openTTDServer  = "192.0.2.2:3979"
)

// The agent is on a gateway, so that each segment can be timed before and after it.
func TestEngineOpenTTDIsLevel(t *testing.T) {
	rig.NeedSlow(t, openTTDProgram)
	const (
		limit = 5 * ms
		// A wait that is taken for distance would show within this time.
		settling = 20 * second
	)
	network := newTCPNetwork(t, 10*ms, 40*ms, 70*ms)
	args := strings.Fields("--interface eth0 --backend userspace --game openttd --game-port 3979")
	agent := network.gateway.StartAgent(rig.Launch{Args: args})
	server := startOpenTTD(t, network.server, "server", "-D "+openTTDServer+" -G 1")
	AwaitOutput(t, server, "Map generated", 1)

	join := func(player int, name string) *rig.Process {
		// The null video driver never sleeps. This one keeps the game's own pace, as on a player's screen.
		client := startOpenTTD(t, network.players[player], name, "-v sdl -s null -m null -n "+openTTDServer)
		AwaitOutput(t, server, name+" has started a new company", 1)
		return client
	}
	var highest time.Duration
	// wantLevel follows a join of the nearest player.
	wantLevel := func(when string) {
		playing := rig.Watch(settling)
		for range 2 {
			rtts := network.roundTrips(when, 3*second)
			highest = max(highest, slices.Max(rtts))
			if spread(rtts) > limit {
				t.Errorf("want them within %s of each other", limit)
			}
		}
		network.wantSegmentsAsTheLastPlayer(when, rig.Span{From: playing.From, To: time.Now()})
		target := network.atServer.RoundTrip(network.atPlayers[2], playing)
		wantLevelAfter(t, 6*second, network.eachSecond(0, playing), target)
		t.Log("\n" + agent.Command("status"))
	}
	join(1, "middle")
	join(2, "far")
	time.Sleep(settlingTime)
	nearest := join(0, "near")
	wantLevel("with evenping")

	nearest.Kill()
	join(0, "returned")
	wantLevel("after a reconnect")

	agent.Stop()
	// The rig's lines take a millisecond or two more than they are set to.
	slowest := slices.Max(network.roundTrips("without evenping", second))
	if highest > slowest+limit {
		t.Errorf("a player was raised to %s, and the slowest line takes %s", highest, slowest)
	}
}

func startOpenTTD(t *testing.T, host *rig.Host, name, args string) *rig.Process {
	t.Helper()
	home := t.TempDir()
	config := filepath.Join(home, "openttd.cfg")
	settings := "[network]\nserver_game_type = local\nclient_name = " + name + "\n[game_creation]\nmap_x = 6\nmap_y = 6\n"
	rig.Must(t, os.WriteFile(config, []byte(settings), 0o644))
	cmd := exec.Command(openTTDProgram, append(strings.Fields(args), "-c", config)...)
	cmd.Env = []string{"HOME=" + home, "SDL_VIDEODRIVER=dummy"}
	_, err := cmd.StdinPipe() // a server's console must stay open
	rig.Must(t, err)
	return host.Start(cmd)
}

// tcpNetwork is a server behind a gateway, and a host for each player at a distance from the gateway's eth0.
type tcpNetwork struct {
	t               *testing.T
	server, gateway *rig.Host
	players         []*rig.Host

	atServer  *rig.SegmentLog
	atPlayers []*rig.SegmentLog
}

func newTCPNetwork(t *testing.T, distances ...time.Duration) *tcpNetwork {
	t.Helper()
	n := &tcpNetwork{t: t, server: rig.NewHost(t), gateway: rig.NewHost(t)}
	nearRouter := rig.NewHost(t)
	farRouter := rig.NewHost(t)
	for _, router := range []*rig.Host{n.gateway, nearRouter, farRouter} {
		router.Forward()
	}
	link(n.server, "192.0.2.2", n.gateway, "eth1", "192.0.2.1")
	link(n.gateway, "198.51.100.2", nearRouter, "eth1", "198.51.100.1")
	n.atServer = rig.LogSegments(n.server, "eth0")

	byAddress := map[netip.Addr]time.Duration{}
	for i, distance := range distances {
		address := netip.AddrFrom4([4]byte{203, 0, 113, byte(4*i + 2)})
		byAddress[address] = distance
		host := rig.NewHost(t)
		link(host, address.String(), farRouter, fmt.Sprint("eth", i), address.Prev().String())
		n.players = append(n.players, host)
		n.atPlayers = append(n.atPlayers, rig.LogSegments(host, "eth0"))
	}
	rig.Internet(nearRouter, farRouter, byAddress)
	nearRouter.IP("route add 203.0.113.0/24 dev wan0", "route add 192.0.2.0/24 via 198.51.100.2")
	farRouter.IP("route add default dev wan0")
	return n
}

// link joins a host's eth0 to its default router.
func link(host *rig.Host, address string, router *rig.Host, device, routerAddress string) {
	host.Connect("eth0", router, device, "")
	router.IP("addr add " + routerAddress + "/30 dev " + device)
	host.IP("addr add "+address+"/30 dev eth0", "route add default via "+routerAddress)
}

// roundTrips watches for the time d, and returns each player's median.
func (n *tcpNetwork) roundTrips(when string, d time.Duration) (rtts []time.Duration) {
	n.t.Helper()
	span := rig.Watch(d)
	for _, atPlayer := range n.atPlayers {
		rtts = append(rtts, n.atServer.RoundTrip(atPlayer, span).Round(ms/10))
	}
	n.t.Logf("measured %s: %v, spread %s", when, rtts, spread(rtts))
	return rtts
}

// eachSecond has a player's median round trip in each second of the span.
func (n *tcpNetwork) eachSecond(player int, span rig.Span) (rtts []time.Duration) {
	n.t.Helper()
	for _, second := range span.Cut(time.Second) {
		rtts = append(rtts, n.atServer.RoundTrip(n.atPlayers[player], second))
	}
	return rtts
}

// wantSegmentsAsTheLastPlayer compares each player with the last, who is the slowest and gets no delay.
func (n *tcpNetwork) wantSegmentsAsTheLastPlayer(when string, span rig.Span) {
	n.t.Helper()
	undelayed := n.atPlayers[len(n.atPlayers)-1].Count(openTTDPort, span)
	for i, atPlayer := range n.atPlayers {
		got := atPlayer.Count(openTTDPort, span)
		n.t.Logf("measured %s: player %d has the segments %+v", when, i, got)
		// A client sends so little that one segment at the span's edge matters.
		fewer := got.Down < undelayed.Down*97/100 || got.Up+1 < undelayed.Up*97/100
		if fewer || got.Retransmitted > undelayed.Retransmitted {
			n.t.Errorf("want 97%% of the undelayed player's %+v, and no more retransmissions", undelayed)
		}
	}
}
