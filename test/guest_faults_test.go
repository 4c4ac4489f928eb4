//go:build guest

package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// restart ends an agent as systemd does for a restart, and returns how to start the next.
func restart(t *testing.T, agent *rig.Agent, launch rig.Launch) rig.Launch {
	t.Helper()
	agent.Signal(syscall.SIGUSR2)
	if code := agent.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	launch.Socket = agent.Socket
	return launch
}

func TestARestartKeepsEveryDelayAndLosesNoPacket(t *testing.T) {
	for _, options := range []string{oneQueue, "numtxqueues 4"} {
		l := newLAN(t, "fq", options)
		before := l.state()
		launch := l.launch(serverConfig("trio", game4))
		tr := l.startTrio(launch, game4, ann4, bob4, cho4)
		tr.wantLevelled(t, holdsFor(60*ms))
		lagged := l.flow(l.box.ListenUDP(game6), ann6)
		rig.Play(t, 100, 200, lagged)
		tr.Lag(ann6, 150*ms)
		time.Sleep(3 * second)

		from := time.Now()
		for _, pause := range []time.Duration{0, 5 * second} {
			next := restart(t, tr.Agent, launch)
			time.Sleep(pause)
			tr.Agent = l.box.StartAgent(next)
			time.Sleep(10 * second)
		}
		span := rig.Span{From: from, To: time.Now()}
		for flow, want := range map[*rig.Flow]time.Duration{
			tr.clients[0].Flow: 50 * ms, tr.clients[1].Flow: 20 * ms, tr.clients[2].Flow: 0, lagged: 150 * ms,
		} {
			wantSteady(t, flow, span, want)
			wantIntactIn(t, flow, span)
		}
		tr.Stop()
		lagged.WantHold(rig.Watch(second), 0)
		l.wantState(before)
	}
}

func TestAFailedUpgradeLeavesNoBrokenDatapath(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	l.box.Connect("eth1", l.players, "eth1", "")
	l.box.Run("tc qdisc add dev eth1 root handle 1: pfifo")
	preventQueue(l.box, "eth1")
	d, agent := l.startDuel(true)
	good := restart(t, agent, l.launch(serverConfig("duel", game4)))
	bad := good
	from := time.Now()
	bad.Args = []string{"--interface", "eth0,eth1", "--backend", "fq"}
	fail := func() {
		if failed := l.box.Spawn("run", bad); failed.Wait() != 1 {
			t.Fatal(failed.Output())
		}
	}

	fail()
	agent = l.box.StartAgent(good) // a prompt roll-back loses nothing
	time.Sleep(10 * second)
	wantSteady(t, d.ann, rig.Span{From: from, To: time.Now()}, 60*ms)

	restart(t, agent, good)
	fail()
	d.ann.AwaitHold(0, 3*ms, 20*second)
	d.stop()
	d.ann.WantIntact()
}

func TestFQIsPutBack(t *testing.T) {
	for name, c := range map[string]struct{ options, command string }{
		"removed":            {oneQueue, "tc qdisc del dev eth0 root"},
		"removed, with mq":   {"numtxqueues 2", "tc qdisc del dev eth0 root"},
		"with its mask down": {oneQueue, "tc qdisc change dev eth0 root fq orphan_mask 1023"},
		"as an admin's own":  {"numtxqueues 2", "tc qdisc replace dev eth0 root handle 1: fq"},
	} {
		t.Run(name, func(t *testing.T) {
			l := lanWithoutQueue(t, "fq", c.options)
			d, agent := l.startDuel(true)
			l.box.Run(c.command)
			l.wantRepaired(d, agent)
			wantText(t, l.box.Run("tc qdisc show dev eth0"), "orphan_mask 2147483647")
		})
	}
}

func TestQueuesThatAreAddedHoldPacketsToo(t *testing.T) {
	l := lanWithoutQueue(t, "fq", "numtxqueues 8 numrxqueues 8")
	l.box.SetQueues("eth0", 1)
	agent := l.start()
	game := l.box.ListenUDP(game4)
	l.box.SetQueues("eth0", 8)
	var flows []*rig.Flow
	for port := range 16 {
		flows = append(flows, l.flow(game, fmt.Sprint("198.51.100.10:", 40000+port)))
	}
	wantLagHolds(t, agent, 200, flows...)
	if n := strings.Count(l.box.Run("tc qdisc show dev eth0"), "qdisc fq "); n != 8 {
		t.Errorf("fq is on %d queues", n)
	}
}

func TestAutoFallsBackWhenAnAdminReplacesFQ(t *testing.T) {
	l := lanWithoutQueue(t, "auto", oneQueue)
	d, agent := l.startDuel(true)
	l.box.Run("tc qdisc replace dev eth0 root handle 1: pfifo")
	l.wantRepaired(d, agent)
	wantText(t, agent.Command("status"), "backend userspace", "own qdisc tree (pfifo)")
}

func TestPacketsThatFQDropsAreReported(t *testing.T) {
	l := lanWithoutQueue(t, "fq", oneQueue)
	d, agent := l.startDuel(true)
	l.box.Run("tc qdisc change dev eth0 root fq flow_limit 1")
	for range 20 {
		d.ann.Send(200)
	}
	l.wantRepaired(d, agent)
	d.stop()
	// When fq refuses a clone, the original is tried too, so a packet can count twice.
	lost := len(d.ann.Tally().Lost)
	reported := agent.Status().Devices[0].Dropped
	if lost == 0 || reported < lost || reported > 2*lost {
		t.Errorf("%d packets were lost, and %d reported", lost, reported)
	}
	agent.AwaitLog(second, "some packets did not get their delay")
}
