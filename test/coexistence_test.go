package test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"evenping/test/internal/rig"
)

// These tests are about what else an admin has on the device.

func TestAnAdminsQdiscTreeIsKeptAndTheFallbackSaysWhy(t *testing.T) {
	parallel(t)
	l := lanWithoutQueue(t, "auto", oneQueue)
	l.box.Run("tc qdisc add dev eth0 root handle 1: htb")
	agent := l.start()
	wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), ann4))
	agent.AwaitLog(second, "userspace", "own qdisc tree (htb)")
	wantText(t, agent.Command("status"), "backend userspace", "own qdisc tree (htb)")
	agent.Stop()
	wantText(t, l.state(), "qdisc htb 1: dev eth0 root")
}

func TestAnAdminsFiltersStayAndStillSeePackets(t *testing.T) {
	l := backendLAN(t)
	l.box.Run("tc qdisc add dev eth0 clsact")
	l.box.AddFilter("eth0", 5, rig.Drop)
	before := l.state()
	agent := l.start()
	flow := l.flow(l.box.ListenUDP(game4), ann4)
	for range 25 {
		flow.Send(200)
	}
	if tally := flow.Tally(); len(tally.Lost) != tally.Sent {
		t.Errorf("the admin's filter dropped %d of %d packets", len(tally.Lost), tally.Sent)
	}
	agent.Stop()
	l.wantState(before)
}

func TestTheAgentGetsAheadOfAProgramThatAcceptsPacketsButDoesNotFight(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	other := l.box.AddFirst("eth0", rig.Accept)
	agent.AwaitLog(3*second, "moved ahead of 1 other")
	seenBefore := other.Packets()
	span := rig.Watch(second)
	d.ann.WantHold(span, 60*ms)
	if seen := other.Packets() - seenBefore; seen < len(d.ann.Holds(span))+len(d.bob.Holds(span))/2 {
		t.Errorf("the other program has seen only %d packets", seen)
	}

	l.box.AddFirst("eth0", rig.Accept)
	agent.AwaitStatus(3*second, "1 other program(s) run first")
	d.ann.AwaitHold(0, 3*ms, 2*second)
}

// wantNoWindUp watches the delay that a duel's agent asks for, over six cycles.
func wantNoWindUp(t *testing.T, agent *rig.Agent) {
	t.Helper()
	for range 6 {
		time.Sleep(2 * second)
		if p := agent.Status().Servers[0].Players[0]; p.Added > 66 {
			t.Fatalf("for a gap of 60 ms: %+v", p)
		}
	}
}

func TestRefusalsAreOneClearLineAndChangeNothing(t *testing.T) {
	parallel(t)
	eth0 := []string{"--interface", "eth0"}
	for name, c := range map[string]struct {
		prepare func(*lan)
		launch  rig.Launch
		code    int
		want    string
		// onlyWithoutTCX marks what stands in the way of filters alone.
		onlyWithoutTCX bool
	}{
		"no privilege": {
			launch: rig.Launch{Args: eth0, Unprivileged: true},
			code:   1,
			want:   "run as root, or grant CAP_BPF and CAP_NET_ADMIN",
		},
		"unknown interface": {
			launch: rig.Launch{Args: []string{"--interface", "eth9"}},
			code:   2,
			want:   `"eth9"; this host has lo,`,
		},
		"no default route": {
			code: 2,
			want: "no default route",
		},
		"bad config": {
			launch: rig.Launch{Args: eth0, Config: "\nbakend = \"fq\""},
			code:   2,
			want:   "evenping.toml:2: bakend: unknown key",
		},
		"a second agent": {
			prepare: func(l *lan) { l.start() },
			launch:  rig.Launch{Args: eth0},
			code:    1,
			want:    "another evenping is running on eth0",
		},
		"an old ingress qdisc": {
			prepare: func(l *lan) { l.box.Run("tc qdisc add dev eth0 ingress") },
			launch:  rig.Launch{Args: eth0},
			code:    1,
			want:    "an old ingress qdisc",

			onlyWithoutTCX: true,
		},
		"priority 1 taken": {
			prepare: func(l *lan) {
				l.box.Run("tc qdisc add dev eth0 clsact")
				l.box.Run("tc filter add dev eth0 egress prio 1 protocol ip u32 match u32 0 0")
			},
			launch: rig.Launch{Args: eth0},
			code:   1,
			want:   "on egress, another filter has priority 1",

			onlyWithoutTCX: true,
		},
		"two hooks on one path": {
			prepare: func(l *lan) { l.box.IP("link add link eth0 name eth1 type macvlan") },
			launch:  rig.Launch{Args: []string{"--interface", "eth0,eth1"}},
			code:    1,
			want:    "packets from eth1 also pass eth0",
		},
		"fq over an admin's tree": {
			prepare: func(l *lan) {
				l.box.Run("tc qdisc add dev eth0 root handle 1: pfifo")
				preventQueue(l.box, "eth0")
			},
			launch: rig.Launch{Args: []string{"--interface", "eth0", "--backend", "fq"}},
			code:   1,
			want:   "fq cannot be used",
		},
		"user space without CAP_NET_RAW": {
			launch: rig.Launch{
				Args:         []string{"--interface", "eth0", "--backend", "userspace"},
				Unprivileged: true,
				Capabilities: minimalCaps,
			},
			code: 1,
			want: "CAP_NET_RAW",
		},
		"the second device fails": {
			launch: rig.Launch{Args: []string{"--interface", "eth0,lo", "--backend", "userspace"}},
			code:   1,
			want:   "only fq can hold packets on a loopback device",
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLAN(t, "auto", oneQueue)
			if c.prepare != nil {
				c.prepare(l)
			}
			if c.launch.Config == "" {
				c.launch.Config = "#"
			}
			before := l.state()
			if c.onlyWithoutTCX && rig.HasTCX() {
				agent := l.start()
				wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), ann4))
				agent.Stop()
				l.wantState(before)
				return
			}
			agent := l.box.Spawn("run", c.launch)
			if code := agent.Wait(); code != c.code || strings.Count(agent.Output(), "\n") != 1 {
				t.Errorf("exit code %d, want %d, and one line:\n%s", code, c.code, agent.Output())
			}
			wantText(t, agent.Output(), c.want)
			l.wantState(before)
			wantGone(t, agent.Socket)
		})
	}
}

func TestCleanupLeavesARunningAgentAlone(t *testing.T) {
	l := backendLAN(t)
	agent := l.start()
	cleanup := l.box.Spawn("cleanup", rig.Launch{Socket: agent.Socket})
	if code := cleanup.Wait(); code != 1 {
		t.Errorf("exit code %d", code)
	}
	wantText(t, cleanup.Output(), "another evenping is running on eth0")
	wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), ann4))
}

func TestTheDefaultInterfaceIsThatOfTheDefaultRoute(t *testing.T) {
	parallel(t)
	l := newLAN(t, "auto", oneQueue)
	l.box.IP("route add default via 198.51.100.10")
	agent := l.box.StartAgent(rig.Launch{Config: "#"})
	wantText(t, agent.Command("status"), "eth0: backend")
}

func TestADeviceOfSourceRoutingThatAnotherAgentHasIsLeftOut(t *testing.T) {
	parallel(t)
	l := newLAN(t, "auto", oneQueue)
	l.box.Connect("eth1", l.players, "eth1", "")
	l.box.IP("route add default via 198.51.100.10", "rule add from 203.0.113.1 table 100",
		"route add default dev eth1 table 100")
	l.box.StartAgent(rig.Launch{Args: []string{"--interface", "eth1"}, Config: "#"})
	agent := l.box.StartAgent(rig.Launch{Config: "#"})
	agent.AwaitLog(second, "eth1 is left out: another evenping")
}

// tcx would take a stolen packet's verdict for "next", and send it twice. And a sender must not be told of a drop.
func TestAProgramThatPassesPacketsOnChangesNothing(t *testing.T) {
	l := backendLAN(t)
	if !rig.HasTCX() {
		l.box.Run("tc qdisc add dev eth0 clsact")
	}
	l.box.AddFirst("eth0", rig.Next)
	agent := l.start()
	game := l.box.ListenUDP(game4)
	rig.SetOption(t, game, unix.SOL_IP, unix.IP_RECVERR, 1)
	flow := l.flow(game, ann4)
	wantLagHolds(t, agent, 200, flow)
	if refused := flow.Tally().Refused; refused > 0 {
		t.Errorf("%d sends have failed", refused)
	}
	if warning := agent.Status().Devices[0].Warning; warning != "" {
		t.Error(warning)
	}
}

func TestTheUserSpaceHoldIsRepairedWhenItsDeviceIsChanged(t *testing.T) {
	parallel(t)
	for _, command := range []string{
		"ip link del evenping0",
		"ip link set evenping0 down",
		"tc filter del dev evenping0 egress",
	} {
		t.Run(command, func(t *testing.T) {
			l := newLAN(t, "userspace", oneQueue)
			a := l.startLagged(l.launch("#"))
			l.box.Run(command)
			a.AwaitLog(3*second, "repaired", "the user-space hold")
			ramp(150 * ms)
			a.flow.WantHold(rig.Watch(500*ms), 150*ms)
			a.Stop()
		})
	}
}

func TestFramesThatStartOnTheTAPDeviceAreNotSentOn(t *testing.T) {
	parallel(t)
	l := newLAN(t, "userspace", oneQueue)
	agent := l.start()
	l.box.IP("route add 198.51.100.11 dev evenping0", "neigh add 198.51.100.11 lladdr ff:ff:ff:ff:ff:ff dev evenping0")
	game := l.box.ListenUDP(game4)
	stray := l.flow(game, bob4)
	stray.Send(200)
	wantLagHolds(t, agent, 200, l.flow(game, ann4))
	if len(stray.Tally().Lost) != 1 {
		t.Error("it reached the players")
	}
}
