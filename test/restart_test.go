package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"evenping/test/internal/rig"
)

func TestControlsAndLagsSurviveARestart(t *testing.T) {
	parallel(t)
	for name, signal := range map[string]syscall.Signal{
		"SIGUSR2": syscall.SIGUSR2,
		"SIGKILL": syscall.SIGKILL,
		"SIGTERM": syscall.SIGTERM,
	} {
		t.Run(name, func(t *testing.T) {
			l := backendLAN(t)
			d, agent := l.startDuel(true)
			agent.Command("lock 90ms")
			agent.Command("lag set " + bob4 + " 50ms")
			agent.Signal(signal)
			agent.Wait()

			launch := l.launch(serverConfig("duel", game4))
			launch.Socket = agent.Socket
			l.box.StartAgent(launch)
			time.Sleep(9 * second) // until what the old agent has left in the kernel would run out
			span := rig.Watch(second)
			d.ann.WantHold(span, 80*ms)
			d.bob.WantHold(span, 70*ms)
		})
	}
}

func TestDelaysThatHaveLapsedDoNotComeBackWithTheNextAgent(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	agent.Signal(syscall.SIGKILL)
	d.server.Mute(true)
	time.Sleep(11 * second) // past the lease
	agent = l.box.StartAgent(l.launch(serverConfig("duel", game4)))
	wantSteady(t, d.ann, rig.Watch(3*second), 0)
	agent.AwaitLog(second, "going on with the maps")
}

func TestMapsOfAnotherLayoutAreDrainedAndReplaced(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	layout, err := ebpf.LoadPinnedMap(l.pins()+"/layout", nil)
	rig.Must(t, err)
	defer layout.Close()
	rig.Must(t, layout.Put(uint32(0), [2]uint64{999, 0}))
	agent.Kill()

	d.server.Mute(true) // until its ping, which trails the packets, is free of the old delay
	agent = l.box.StartAgent(l.launch(serverConfig("duel", game4)))
	d.ann.AwaitHold(0, 3*ms, 2*second)
	d.server.Mute(false)
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)
	agent.AwaitLog(second, "their layout is version 999")
	d.stop()
	if l.backend == "fq" {
		d.ann.WantIntact()
	}
}

func TestADeviceThatTheNextAgentDoesNotHaveIsRestored(t *testing.T) {
	l := backendLAN(t)
	l.box.Connect("eth1", l.players, "eth1", "")
	before := l.state()
	launch := l.launch("#")
	launch.Args[1] = "eth0,eth1"
	agent := l.box.StartAgent(launch)
	agent.Kill()
	l.start().Stop()
	l.wantState(before)
}

func TestAReloadChangesOnlyWhatHasChanged(t *testing.T) {
	l := backendLAN(t)
	const otherGame = "198.51.100.1:27961"
	other := rig.NewStandIn(l.box, otherGame, true)
	near := l.flow(other.UDPConn, cho4)
	far := l.flow(other.UDPConn, "198.51.100.13:40000")
	other.SetPlayers(playerAt(near, 10*ms), playerAt(far, 50*ms))
	d, agent := l.startDuel(true)
	stop := rig.Play(t, 40, 200, near, far)
	from := time.Now()
	duel := serverConfig("duel", game4)
	reload := func(config string) {
		rig.Must(t, os.WriteFile(filepath.Join(filepath.Dir(agent.Socket), "evenping.toml"), []byte(config), 0o644))
		agent.Signal(syscall.SIGHUP)
	}

	reload(duel + serverConfig("ffa", otherGame))
	near.AwaitHold(40*ms, 3*ms, 10*second)
	reload(duel + "max_pnig = 5")
	agent.AwaitLog(2*second, "evenping.toml:6: max_pnig: unknown key")
	near.WantHold(rig.Watch(second), 40*ms)
	refused := l.box.Spawn("reload", rig.Launch{Socket: agent.Socket})
	if code := refused.Wait(); code != 2 || !strings.Contains(refused.Output(), "did you mean max_ping") {
		t.Errorf("exit code %d: %s", code, refused.Output())
	}

	reload("metrics = 9464\n" + duel + "max_ping = 100")
	near.AwaitHold(0, 3*ms, 2500*ms)
	wantText(t, agent.Command("reload"), "1 unchanged", "metrics has changed, which takes a restart")
	l.awaitEntries("games", 1, 11*second)
	wantSteady(t, d.ann, rig.Span{From: from, To: time.Now()}, 60*ms)
	stop()
	near.WantIntact()
}

// A step up would be a silence, and on TCP a retransmission.
func TestAfterAGapInTheUserSpaceHoldTheDelayRampsUpAgain(t *testing.T) {
	parallel(t)
	l := newLAN(t, "userspace", oneQueue)
	launch := l.launch("#")
	killed := l.box.StartAgent(launch)
	flow := l.flow(l.box.ListenUDP(game4), ann4)
	killed.Lag(ann4, 300*ms)
	ramp(300 * ms)
	flow.Send(200)
	time.Sleep(500 * ms)
	killed.Kill() // while its hold sleeps

	from := time.Now()
	rig.Play(t, 50, 200, flow)
	time.Sleep(500 * ms)
	launch.Socket = killed.Socket
	l.box.StartAgent(launch)
	flow.AwaitHold(300*ms, 3*ms, 8*second)
	halfway := func(hold time.Duration) bool { return 100*ms < hold && hold < 200*ms }
	if holds := flow.Holds(rig.Span{From: from, To: time.Now()}); !slices.ContainsFunc(holds, halfway) {
		t.Errorf("the holds were %v", holds)
	}
}
