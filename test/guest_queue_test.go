//go:build guest

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"evenping/test/internal/rig"
)

// These tests are about fq on a device of the agent's own, the queue, beside a device that keeps its qdiscs.

// With so many, the second release had its fq on an ifb.
const enoughQueuesForIFB = "numtxqueues 17 numrxqueues 17"

// stream sends 10,000 packets a second. It makes up for the time in which something else had the guest's one CPU.
func stream(t *testing.T, flow *rig.Flow) (stop func()) {
	start := time.Now()
	sent := 0
	return rig.Repeat(t, 1000, func() {
		for due := int(time.Since(start) / (100 * time.Microsecond)); sent < due; sent++ {
			flow.Send(20)
		}
	})
}

// Without tcx the agent has to add clsact, which drops packets, unless the device has that already.
func TestTwentyStartsAndStopsLoseNoPacketOfOtherTraffic(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	l.box.Run("tc qdisc add dev eth0 root handle 1: pfifo")
	if !rig.HasTCX() {
		l.box.Run("tc qdisc add dev eth0 clsact")
	}
	before := l.state()
	qdiscs := l.box.Run("tc qdisc show dev eth0")
	other := l.flow(l.box.ListenUDP("198.51.100.1:5000"), bob4)
	player := l.flow(l.box.ListenUDP(game4), ann4)
	l.start().Stop() // the first start waits for the kernel's modules
	other.Send(20)   // and the first packet for the receiver's MAC address
	other.WantIntact()
	stopOther := stream(t, other)
	stopPlayer := rig.Play(t, 100, 200, player)
	for range 20 {
		agent := l.start()
		agent.Lag(ann4, 10*ms)
		ramp(10 * ms)
		if got := l.box.Run("tc qdisc show dev eth0"); got != qdiscs {
			t.Fatalf("the qdiscs have become\n%s", got)
		}
		agent.Stop()
	}
	stopOther()
	stopPlayer()
	tally := other.Tally()
	t.Logf("measured: %d of %d packets were lost", len(tally.Lost), tally.Sent)
	other.WantIntact()
	player.WantIntact()
	l.wantState(before)
}

func TestTheQueueHoldsPacketsThroughARestartAndIsCleanedAfterAKill(t *testing.T) {
	l := newLAN(t, "fq", "numtxqueues 4")
	l.box.Run("tc qdisc add dev eth0 clsact") // so that on any kernel, nothing at all may be lost
	before := l.state()
	launch := l.launch("#")
	agent := l.box.StartAgent(launch)
	wantText(t, l.state(), "qdisc noqueue 0: dev eth0 root", "qdisc mq 6570: dev "+queueName(l.box, "eth0"))

	overTCP, _ := rig.TCPFlow(l.box, game4, l.players, bob4, 3000)
	flows := []*rig.Flow{overTCP, l.flow(l.box.ListenUDP(game6), ann6)}
	game := l.box.ListenUDP(game4)
	for port := range 8 {
		flows = append(flows, l.flow(game, fmt.Sprint("198.51.100.10:", 40000+port)))
	}
	wantLagHolds(t, agent, 3000, flows...)

	stop := rig.Play(t, 50, 3000, flows...)
	from := time.Now()
	agent = l.box.StartAgent(restart(t, agent, launch))
	time.Sleep(2 * second)
	for _, f := range flows {
		f.WantHold(rig.Span{From: from, To: time.Now()}, 40*ms)
	}
	if device := agent.Status().Devices[0]; device.Fault+device.Warning != "" || device.Repairs > 0 {
		t.Errorf("%+v", device)
	}

	agent.Kill()
	wantText(t, l.box.Run(rig.Binary()+" cleanup"), "eth0")
	stop()
	for _, f := range flows {
		f.WantIntact()
	}
	l.wantState(before)
}

func TestPacketsPassWhileTheQueueIsBrokenAndItsRepairLosesNone(t *testing.T) {
	for _, command := range []string{
		"ip link del UPPER",
		"ip link del LOWER",
		"ip link set UPPER down",
		"tc qdisc del dev UPPER root",
	} {
		t.Run(command, func(t *testing.T) {
			l := newLAN(t, "fq", oneQueue)
			before := l.state()
			agent := l.start()
			flow := l.flow(l.box.ListenUDP(game4), ann4)
			agent.Lag(ann4, 40*ms)
			ramp(40 * ms)
			other := l.flow(l.box.ListenUDP("198.51.100.1:5000"), bob4)
			stop := rig.Play(t, 1000, 20, other)

			upper := queueName(l.box, "eth0")
			lower := strings.Replace(upper, "-q", "-r", 1)
			l.box.Run(strings.NewReplacer("UPPER", upper, "LOWER", lower).Replace(command))
			flow.Send(200)
			flow.WantIntact()
			agent.AwaitStatus(3*second, `"repairs":1`)
			stop()
			other.WantIntact()
			wantLagHolds(t, agent, 200, flow)
			if device := agent.Status().Devices[0]; device.Repairs != 1 || device.Fault+device.Warning != "" {
				t.Errorf("%+v", device)
			}
			agent.Stop()
			l.wantState(before)
		})
	}
}

func TestAProgramThatIsTakenOffTheQueueIsPutBack(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	agent := l.start()
	time.Sleep(2 * second) // until the agent has read the notifications of its own start
	l.box.RemovePrograms(strings.Replace(queueName(l.box, "eth0"), "-q", "-r", 1), "egress")
	agent.AwaitLog(2*second, "repaired")
	wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), ann4))
}

// Such packets have been given a header for the queue.
func TestPacketsWithoutEthernetHeadersPassWhileTheQueueIsDown(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	l.addGRE()
	agent := l.box.StartAgent(rig.Launch{Args: []string{"--interface", "gre1", "--backend", "fq"}, Config: "#"})
	flow := l.flow(l.box.ListenUDP(behindGRE), ann4)
	wantLagHolds(t, agent, 200, flow)
	l.box.IP("link set " + queueName(l.box, "gre1") + " down")
	flow.Send(200)
	flow.WantIntact()
}

func TestAQueueWhoseDeviceIsGoneIsCleaned(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	name := queueName(l.box, "eth0")
	l.start().Kill()
	l.box.IP("link del eth0")
	wantText(t, l.box.Run(rig.Binary()+" cleanup"), name)
	if links := l.box.Run("ip link show"); strings.Contains(links, "evenping") {
		t.Error(links)
	}
}

func TestWithoutAQueueFQGoesOnTheDevice(t *testing.T) {
	l := lanWithoutQueue(t, "fq", "numtxqueues 4")
	before := l.state()
	agent := l.start()
	agent.AwaitLog(second, "fq goes on the device itself")
	overTCP, _ := rig.TCPFlow(l.box, game4, l.players, bob4, 3000)
	wantLagHolds(t, agent, 3000, l.flow(l.box.ListenUDP(game4), ann4), overTCP)
	agent.Stop()
	l.wantState(before)
}

func TestAnAdminsShapingStaysAndCountsHeldPackets(t *testing.T) {
	l := newLAN(t, "auto", oneQueue)
	l.box.Run("tc qdisc add dev eth0 root handle 1: htb")
	l.box.Run("tc class add dev eth0 parent 1: classid 1:2 htb rate 100mbit quantum 1500")
	game := l.box.ListenUDP(game4)
	rig.SetOption(t, game, unix.SOL_SOCKET, unix.SO_PRIORITY, 0x10002) // names that class
	agent := l.start()
	flow := l.flow(game, ann4)
	wantLagHolds(t, agent, 200, flow)
	wantText(t, agent.Command("status"), "backend fq")
	wantText(t, l.box.Run("tc -s class show dev eth0"), fmt.Sprintf(" bytes %d pkt", flow.Tally().Sent))
}

func TestPacketsFromTheQueueMeetTheFiltersOfAVethsPeer(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	l.players.Run("tc qdisc add dev eth0 clsact")
	l.players.Run("tc filter add dev eth0 ingress protocol ip u32 match ip dport 40000 0xffff " +
		"action mirred egress mirror dev lo")
	launch := l.launch("#")
	launch.Unprivileged = true
	launch.Capabilities = minimalCaps
	agent := l.box.StartAgent(launch)
	flow := l.flow(l.box.ListenUDP(game4), ann4)
	wantLagHolds(t, agent, 200, flow)
	wantText(t, l.state(), "dev "+queueName(l.box, "eth0"))
	wantText(t, l.players.Run("tc -s filter show dev eth0 ingress"), fmt.Sprintf(" bytes %d pkt", flow.Tally().Sent))
}

// The kernel cannot change such an fq in place.
func TestAnAdminsMQWithDefaultFQsIsKept(t *testing.T) {
	rig.SetDefaultQdisc(t, "fq")
	l := newLAN(t, "fq", "numtxqueues 2")
	l.box.Run("tc qdisc add dev eth0 root handle 1: mq")
	before := l.state()
	agent := l.start()
	wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), ann4))
	agent.Stop()
	l.wantState(before)
}

func TestAnUpgradeLeavesTheQdiscsOfADeviceWithManyQueues(t *testing.T) {
	upgradeDuringAMatch(t, firstRelease, enoughQueuesForIFB)
}

// Growing loads the programs again, and the new ones must know of the queue too.
func TestTheQueueStillHoldsPacketsAfterTheMapsHaveGrown(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	agent := l.start()
	room := l.roomForFlows()
	config := filepath.Join(filepath.Dir(agent.Socket), "evenping.toml")
	rig.Must(t, os.WriteFile(config, []byte(withTCPGames(4)), 0o644))
	agent.Command("reload")
	if l.roomForFlows() <= room {
		t.Fatal("the maps have not grown")
	}
	wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), cho4))
}
