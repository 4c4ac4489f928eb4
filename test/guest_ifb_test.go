//go:build guest

package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// These tests are about devices that keep their qdiscs, while fq is on an ifb beside them.

const enoughQueuesForIFB = "numtxqueues 17 numrxqueues 17"

// ifbName is what the agent calls eth0's ifb.
func (l *lan) ifbName() (name string) {
	l.t.Helper()
	l.box.Do(func() error {
		eth0, err := net.InterfaceByName("eth0")
		if err == nil {
			name = fmt.Sprintf("evenping-%x", eth0.Index)
		}
		return err
	})
	return name
}

func TestAnIFBHoldsPacketsThroughARestartAndIsCleanedAfterAKill(t *testing.T) {
	l := newLAN(t, "fq", enoughQueuesForIFB)
	l.box.SetQueues("eth0", 1)
	before := l.state()
	launch := l.launch("#")
	agent := l.box.StartAgent(launch)
	wantText(t, l.state(), "qdisc noqueue 0: dev eth0 root", "qdisc mq 6570: dev "+l.ifbName())

	l.box.SetQueues("eth0", 17)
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

	// With the clsact staying, no qdisc of eth0 is removed, and nothing at all may be lost.
	l.box.AddFilter("eth0", 9, rig.Accept)
	agent.Kill()
	wantText(t, l.box.Run(rig.Binary()+" cleanup"), "eth0")
	stop()
	for _, f := range flows {
		f.WantIntact()
	}
	l.box.Run("tc filter del dev eth0 egress prio 9")
	if left := l.box.Run("tc filter show dev eth0 egress"); left != "" {
		t.Error(left)
	}
	l.box.Run("tc qdisc del dev eth0 clsact")
	l.wantState(before)
}

func TestPacketsPassWhileAnIFBIsBrokenAndItIsRepaired(t *testing.T) {
	for _, command := range []string{
		"ip link del IFB",
		"ip link set IFB down",
		"tc qdisc del dev IFB root",
		"tc filter del dev eth0 egress prio 1 handle 0x6571 bpf",
	} {
		t.Run(command, func(t *testing.T) {
			l := newLAN(t, "fq", enoughQueuesForIFB)
			before := l.state()
			agent := l.start()
			flow := l.flow(l.box.ListenUDP(game4), ann4)
			agent.Lag(ann4, 40*ms)
			ramp(40 * ms)

			l.box.Run(strings.ReplaceAll(command, "IFB", l.ifbName()))
			flow.Send(200)
			flow.WantIntact()
			time.Sleep(2 * second)
			wantLagHolds(t, agent, 200, flow)
			if device := agent.Status().Devices[0]; device.Repairs != 1 || device.Fault+device.Warning != "" {
				t.Errorf("%+v", device)
			}
			agent.Stop()
			l.wantState(before)
		})
	}
}

func TestAnIFBWhoseDeviceIsGoneIsCleaned(t *testing.T) {
	l := newLAN(t, "fq", enoughQueuesForIFB)
	name := l.ifbName()
	l.start().Kill()
	l.box.IP("link del eth0")
	wantText(t, l.box.Run(rig.Binary()+" cleanup"), name)
	if links := l.box.Run("ip link show"); strings.Contains(links, name) {
		t.Error(links)
	}
}

func TestWithoutAnIFBFQGoesOnTheDevice(t *testing.T) {
	l := newLAN(t, "fq", enoughQueuesForIFB)
	l.box.IP("link add " + l.ifbName() + " type bridge")
	before := l.state()
	agent := l.start()
	wantText(t, agent.Output(), "fq goes on the device itself")
	wantLagHolds(t, agent, 200, l.flow(l.box.ListenUDP(game4), ann4))
	agent.Stop()
	l.wantState(before)
}

func TestPacketsFromAnIFBMeetTheFiltersOfAVethsPeer(t *testing.T) {
	l := newLAN(t, "fq", enoughQueuesForIFB)
	l.players.Run("tc qdisc add dev eth0 clsact")
	l.players.Run("tc filter add dev eth0 ingress protocol ip u32 match ip dport 40000 0xffff " +
		"action mirred egress mirror dev lo")
	launch := l.launch("#")
	launch.Unprivileged = true
	launch.Capabilities = minimalCaps
	agent := l.box.StartAgent(launch)
	flow := l.flow(l.box.ListenUDP(game4), ann4)
	wantLagHolds(t, agent, 200, flow)
	wantText(t, l.state(), "dev "+l.ifbName())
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

func TestAnUpgradeKeepsFQOnADeviceWithManyQueues(t *testing.T) {
	upgradeDuringAMatch(t, firstRelease, enoughQueuesForIFB)
}

// Growing loads the programs again, and the new ones must know of the ifb too.
func TestAnIFBStillHoldsPacketsAfterTheMapsHaveGrown(t *testing.T) {
	l := newLAN(t, "fq", enoughQueuesForIFB)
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
