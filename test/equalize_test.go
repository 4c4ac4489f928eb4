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

// serverConfig names Quake3e, because the stand-in's pings are not rounded to frames either.
func serverConfig(name, rcon string, more ...string) string {
	return fmt.Sprintf("[[server]]\nname = %q\ngame = \"quake3e\"\nrcon = %q\n%s\n", name, rcon, strings.Join(more, "\n"))
}

// playerAt is a player whose ping reads the distance plus what the flow's packets really take.
func playerAt(flow *rig.Flow, distance time.Duration) *rig.StandInPlayer {
	return &rig.StandInPlayer{Flow: flow, Distance: distance}
}

// duel is a stand-in server with ann at 10 ms and bob at 70.
type duel struct {
	server   *rig.StandIn
	ann, bob *rig.Flow
	stop     func()
}

func (l *lan) duel(ports bool) *duel {
	l.t.Helper()
	d := &duel{server: rig.NewStandIn(l.box, game4, ports)}
	d.ann = l.flow(d.server.UDPConn, ann4)
	d.bob = l.flow(d.server.UDPConn, bob4)
	d.server.SetPlayers(playerAt(d.ann, 10*ms), playerAt(d.bob, 70*ms))
	d.stop = rig.Play(l.t, 40, 200, d.ann, d.bob)
	return d
}

// startDuel returns once ann is delayed.
func (l *lan) startDuel(ports bool) (*duel, *rig.Agent) {
	l.t.Helper()
	d := l.duel(ports)
	agent := l.box.StartAgent(l.launch(serverConfig("duel", game4)))
	d.ann.IgnoreLossSoFar()
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)
	ramp(3 * ms) // what may be left of it
	return d, agent
}

func TestTheNearerPlayerIsDelayedUntilTheSlowestLeaves(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	far := l.flow(d.server.UDPConn, cho4)
	otherPort := l.flow(d.server.UDPConn, "198.51.100.10:40001")
	ann := playerAt(d.ann, 10*ms)
	d.server.SetPlayers(ann, playerAt(d.bob, 70*ms), playerAt(far, 200*ms))
	rig.Play(t, 40, 200, far, otherPort)

	span := rig.Watch(8 * second)
	d.ann.WantHold(span, 60*ms)
	for _, f := range []*rig.Flow{d.bob, far, otherPort} {
		f.WantHold(span, 0)
	}
	wantText(t, agent.Command("status"),
		"backend "+l.backend, "duel: ok, target 7", ann4, "equalized", "slowest", "above_max_ping")

	d.server.SetPlayers(ann)
	d.ann.AwaitHold(0, 3*ms, 12*second)
}

func TestOneAddressPlaysOnSeveralServers(t *testing.T) {
	l := backendLAN(t)
	l.box.IP("addr add 198.51.100.2/24 dev eth0")
	config := ""
	wants := map[*rig.Flow]time.Duration{}
	for i, addr := range []string{game4, "198.51.100.2:27960", "198.51.100.1:27961"} {
		server := rig.NewStandIn(l.box, addr, false)
		gap := time.Duration(30*(i+1)) * ms
		near := l.flow(server.UDPConn, fmt.Sprint("198.51.100.10:", 40000+i))
		far := l.flow(server.UDPConn, fmt.Sprint("198.51.100.11:", 40000+i))
		server.SetPlayers(playerAt(near, 10*ms), playerAt(far, 10*ms+gap))
		gameAddr := fmt.Sprintf("game_addr = %q", netip.MustParseAddrPort(addr).Addr())
		config += serverConfig(fmt.Sprint("s", i), addr, gameAddr)
		wants[near] = gap
		wants[far] = 0
	}
	voice := l.flow(l.box.ListenUDP("198.51.100.1:9987"), "198.51.100.10:40009")
	overTCP, _ := rig.TCPFlow(l.box, game4, l.players, ann4, 200)
	wants[voice] = 0
	wants[overTCP] = 0
	for f := range wants {
		rig.Play(t, 40, 200, f)
	}
	l.box.StartAgent(l.launch(config))
	for f, want := range wants {
		f.AwaitHold(want, 3*ms, 6*second)
	}
	span := rig.Watch(second)
	for f, want := range wants {
		f.WantHold(span, want)
	}
}

func TestAPlayerWithoutAPortIsFollowedThroughARebinding(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(false)
	wantAddr := func(want string) {
		t.Helper()
		rig.Eventually(t, rig.Allow(5*second), func() error {
			if p := agent.Status().Servers[0].Players[0]; p.Addr != want || p.Packets == 0 || p.Stamped != p.Added {
				return fmt.Errorf("status shows %+v, want %s", p, want)
			}
			return nil
		})
	}
	wantAddr(ann4)

	d.stop()
	rebound := l.flow(d.server.UDPConn, "198.51.100.10:50000")
	rig.Play(t, 40, 200, rebound, d.bob)
	if least := slices.Min(rebound.Holds(rig.Watch(second))); least < 57*ms {
		t.Errorf("a packet escaped after %s", least)
	}
	wantAddr(rebound.Addr)
}

// entries counts those of a pinned map.
func (l *lan) entries(name string) int {
	l.t.Helper()
	return rig.CountEntries(l.t, l.pins()+"/"+name)
}

func (l *lan) awaitEntries(name string, want int, timeout time.Duration) {
	l.t.Helper()
	rig.Eventually(l.t, rig.Allow(timeout), func() error {
		if got := l.entries(name); got != want {
			return fmt.Errorf("the map %s has %d entries, want %d", name, got, want)
		}
		return nil
	})
}

func TestAClientIsLearnedBeforeItIsListedButNotFromAQuery(t *testing.T) {
	l := backendLAN(t)
	d, _ := l.startDuel(false)
	for port := range uint16(300) {
		stranger := netip.AddrPortFrom(netip.MustParseAddr("198.51.100.13"), 50000+port)
		_, _ = d.server.WriteToUDPAddrPort([]byte("\xff\xff\xff\xffstatusResponse"), stranger)
	}
	l.flow(d.server.UDPConn, cho4).Send(200)
	if n := l.entries("flows"); n != 3 {
		t.Errorf("%d flows, want the two players' and the newcomer's", n)
	}
}

// On the game's ping, only listed players are learned.
func TestOnlyGamePacketsAreLearnedAndOnlyUpToAQuota(t *testing.T) {
	l := backendLAN(t)
	d := l.duel(false)
	l.box.StartAgent(l.launch(serverConfig("duel", game4, `ping_source = "rcon"`)))
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)
	sendToManyPorts := func(host, payload string) {
		for port := range uint16(300) {
			_, _ = d.server.WriteToUDPAddrPort([]byte(payload), netip.AddrPortFrom(netip.MustParseAddr(host), 50000+port))
		}
	}
	sendToManyPorts("198.51.100.10", "\xff\xff\xff\xffstatusResponse")
	sendToManyPorts("198.51.100.13", "a stranger")
	if n := l.entries("flows"); n != 2 {
		t.Errorf("%d flows, want the two players'", n)
	}

	sendToManyPorts("198.51.100.10", "a game packet")
	if n := l.entries("flows"); n != 64+1+1 {
		t.Errorf("%d flows, want ann's quota, her shared one, and bob's", n)
	}
	late := l.flow(d.server.UDPConn, "198.51.100.10:60000")
	stop := rig.Play(t, 40, 200, late)
	late.WantHold(rig.Watch(500*ms), 60*ms)
	stop()

	l.awaitEntries("flows", 2, 13*second)
	rig.Eventually(t, rig.Allow(2*second), func() error {
		sendToManyPorts("198.51.100.10", "a game packet")
		if n := l.entries("flows"); n != 64+1+1 {
			return fmt.Errorf("%d flows after the sweep; is the quota given back?", n)
		}
		return nil
	})
}

func TestAManualLagAddsToTheAutomaticDelayUpToOneSecond(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(false)
	agent.Command("lag set 198.51.100.10 100ms --server duel")
	ramp(100 * ms)
	d.ann.WantHold(rig.Watch(6*second), 160*ms)

	agent.Command("lag set 198.51.100.10 1s --server duel")
	ramp(second)
	span := rig.Watch(second)
	d.ann.WantHold(span, second)
	d.bob.WantHold(span, 0)
	wantText(t, agent.Command("lag list"), "198.51.100.10", "from server duel", "1000.0")

	agent.Command("lag clear")
	ramp(second)
	d.ann.WantHold(rig.Watch(second), 60*ms)
	d.stop()
	d.ann.WantIntact()
}

func TestALagKeepsToItsScopeAndItsTime(t *testing.T) {
	l := backendLAN(t)
	agent := l.start()
	game := l.box.ListenUDP(game4)
	voice := l.box.ListenUDP("198.51.100.1:9987")
	annGame := l.flow(game, ann4)
	annVoice := l.flow(voice, "198.51.100.10:40001")
	bobVoice := l.flow(voice, bob4)
	rig.Play(t, 40, 200, annGame, annVoice, bobVoice)
	agent.Command("lag set 198.51.100.10 30 --port 27960")
	agent.Command("lag set 198.51.100.11 50ms --all-traffic --for 3s")
	ramp(50 * ms)
	span := rig.Watch(second)
	annGame.WantHold(span, 30*ms)
	annVoice.WantHold(span, 0)
	bobVoice.WantHold(span, 50*ms)

	bobVoice.AwaitHold(0, 3*ms, 4*second)
	annGame.WantHold(rig.Watch(500*ms), 30*ms)
	agent.Command("lag clear 198.51.100.10")
	annGame.AwaitHold(0, 3*ms, 2*second)
}

func TestADryRunNeedsNoPrivilegeAndDelaysNothing(t *testing.T) {
	parallel(t)
	l := newLAN(t, "auto", oneQueue)
	d := l.duel(true)
	before := l.state()
	agent := l.box.StartAgent(rig.Launch{
		Args:         []string{"--dry-run", "--game", "quake3e", "--rcon", game4},
		Unprivileged: true,
	})
	d.ann.WantHold(rig.Watch(7*second), 0)
	if p := agent.Status().Servers[0].Players[0]; p.Added < 57 || p.Added > 63 || p.Stamped != 0 {
		t.Errorf("status shows %+v", p)
	}
	l.wantState(before)
	agent.Stop()
}
