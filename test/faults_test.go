package test

import (
	"encoding/binary"
	"fmt"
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

// These tests break things under a match. The manual says what players then experience.

// wantSteady judges every packet on the guest's exact clock, and each half second's median on a real one.
func wantSteady(t *testing.T, f *rig.Flow, span rig.Span, want time.Duration) {
	t.Helper()
	if rig.Guest() {
		if worst := slices.Max(f.Errors(span, want)); worst > 3*ms {
			holds := f.Holds(span)
			t.Errorf("%s: a packet missed its %s by %s; the holds were %s to %s", f.Addr, want, worst,
				slices.Min(holds), slices.Max(holds))
		}
		return
	}
	for from := span.From; from.Add(500 * ms).Before(span.To); from = from.Add(500 * ms) {
		f.WantHold(rig.Span{From: from, To: from.Add(500 * ms)}, want)
	}
}

func wantIntactIn(t *testing.T, f *rig.Flow, span rig.Span) {
	t.Helper()
	tally := f.Tally()
	inSpan := func(at time.Time) bool { return at.After(span.From) && at.Before(span.To) }
	if tally.Duplicated+tally.Reordered > 0 || slices.ContainsFunc(tally.Lost, inSpan) {
		t.Errorf("%s: %+v", f.Addr, tally)
	}
}

// wantRepaired expects the agent to have repaired the device once, and ann to have her delay again.
func (l *lan) wantRepaired(d *duel, agent *rig.Agent) {
	l.t.Helper()
	agent.AwaitLog(3*second, "repaired")
	d.ann.AwaitHold(60*ms, 3*ms, 4*second)
	wantNoWindUp(l.t, agent)
	d.ann.WantHold(rig.Watch(second), 60*ms)
	if device := agent.Status().Devices[0]; device.Repairs != 1 || device.Fault != "" {
		l.t.Errorf("%+v", device)
	}
}

func TestRemovedFiltersArePutBack(t *testing.T) {
	parallel(t)
	removals := map[string]func(*rig.Host){
		"egress":  func(box *rig.Host) { box.RemovePrograms("eth0", "egress") },
		"ingress": func(box *rig.Host) { box.RemovePrograms("eth0", "ingress") },
	}
	if !rig.HasTCX() {
		removals["clsact"] = func(box *rig.Host) { box.Run("tc qdisc del dev eth0 clsact") }
	}
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			l := backendLAN(t)
			before := l.state()
			d, agent := l.startDuel(true)
			remove(l.box)
			l.wantRepaired(d, agent)
			agent.Stop()
			l.wantState(before)
		})
	}
}

func TestAReCreatedDeviceIsAttachedToAgain(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	l.box.IP("link del eth0")
	agent.AwaitStatus(2*second, "the device is gone")
	wantText(t, agent.Status().Devices[0].Fault, "the device is gone")

	l.box.Connect("eth0", l.players, "eth0", oneQueue)
	addressBox(l.box, "eth0")
	addressPlayers(l.players, "eth0")
	l.wantRepaired(d, agent)
	agent.Stop()
	if got := l.box.Run("tc qdisc show dev eth0"); got != "qdisc noqueue 0: root refcnt 2 \n" {
		t.Errorf("the new device is left with %q", got)
	}
	if links := l.box.Run("ip link show"); strings.Contains(links, "evenping") {
		t.Error(links)
	}
}

func TestAFilterThatIsRemovedAgainIsReportedAndNotPutBackAtOnce(t *testing.T) {
	l := backendLAN(t)
	_, agent := l.startDuel(true)
	l.box.RemovePrograms("eth0", "egress")
	agent.AwaitStatus(3*second, `"repairs":1`, `"fault":""`)
	l.box.RemovePrograms("eth0", "egress")
	agent.AwaitLog(3*second, "delays are not applied")
	time.Sleep(2 * second) // two cycles in which to put it back
	if device := agent.Status().Devices[0]; device.Repairs != 1 || device.Fault == "" {
		t.Errorf("%+v", device)
	}
}

func TestAPlayerRoutedThroughAnotherDeviceIsReported(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	l.box.Connect("eth1", l.players, "eth1", "")
	l.box.IP("route add 198.51.100.10 dev eth1")
	wantNoWindUp(t, agent)
	d.ann.WantHold(rig.Watch(second), 0)
	wantText(t, agent.Command("status"), "not_delayable", "its route leads through eth1")
	agent.AwaitLog(second, "its route leads through eth1")
}

func TestAPlayerBehindAProxyOnThisHostIsReported(t *testing.T) {
	l := backendLAN(t)
	server := rig.NewStandIn(l.box, game4, true)
	proxied := rig.UDPFlow(server.UDPConn, l.box, "198.51.100.1:40000")
	server.SetPlayers(playerAt(proxied, 10*ms))
	rig.Play(t, 20, 200, proxied)
	agent := l.box.StartAgent(l.launch(serverConfig("duel", game4)))
	agent.AwaitStatus(7*second, "not_delayable", "userland proxy")
	wantText(t, agent.Command("status"), "not_delayable", "userland proxy")
}

func TestDelaysOutlastAnRconOutageFor30SecondsAndComeBack(t *testing.T) {
	l := backendLAN(t)
	d, _ := l.startDuel(true)
	d.server.Mute(true)
	wantSteady(t, d.ann, rig.Watch(26*second), 60*ms)
	d.ann.AwaitHold(0, 3*ms, 8*second)
	d.server.Mute(false)
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)
	d.stop()
	d.ann.WantIntact()
}

func TestAGameServerThatRestartsIsEqualizedAgain(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	d.stop()
	d.server.Close()
	agent.AwaitStatus(4*second, `"state":"silent"`, "nothing listens")
	wantText(t, agent.Command("status"), "duel: silent", "nothing listens")

	// The players come back from other ports, and in each other's slots.
	server := rig.NewStandIn(l.box, game4, true)
	ann := l.flow(server.UDPConn, "198.51.100.10:40001")
	bob := l.flow(server.UDPConn, "198.51.100.11:40001")
	server.SetPlayers(playerAt(bob, 70*ms), playerAt(ann, 10*ms))
	stop := rig.Play(t, 40, 200, ann, bob)
	ann.AwaitHold(60*ms, 3*ms, 8*second)
	span := rig.Watch(6 * second)
	stop()
	wantSteady(t, ann, span, 60*ms)
	wantSteady(t, bob, span, 0)
	ann.WantIntact()
}

func TestAFullDiskHarmsNeitherTheGameNorTheReport(t *testing.T) {
	l := backendLAN(t)
	disk := rig.TempDir(t)
	rig.Must(t, syscall.Mount("none", disk, "tmpfs", 0, "size=16k"))
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	log := filepath.Join(disk, "match.jsonl")
	filler := filepath.Join(disk, "filler")

	d := l.duel(true)
	launch := l.launch(fmt.Sprintf("[match_log]\npath = %q\n%s", log, serverConfig("duel", game4)))
	launch.Socket = filepath.Join(disk, "control.sock")
	agent := l.box.StartAgent(launch)
	d.ann.IgnoreLossSoFar()
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)
	ramp(3 * ms) // what may be left of it
	if os.WriteFile(filler, make([]byte, 16<<10), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	from := time.Now()
	for range 50 { // more than the log's last page holds
		agent.Lag(cho4, 10*ms)
	}
	agent.Command("lock")
	agent.AwaitLog(3*second, "the match log has a gap", "would not survive a restart")

	rig.Must(t, os.Remove(filler))
	rig.Must(t, syscall.Mount("none", disk, "", syscall.MS_REMOUNT, "size=1m"))
	time.Sleep(11 * second) // longer than the delays would last if the agent hung
	wantSteady(t, d.ann, rig.Span{From: from, To: time.Now()}, 60*ms)
	d.stop()
	d.ann.WantIntact()
	agent.Stop()

	saved, err := os.ReadFile(filepath.Join(disk, "control.state.json"))
	rig.Must(t, err)
	wantText(t, string(saved), "lock_ms")
	l.box.Run(rig.Binary() + " report -o " + log + ".html " + log)
	page, err := os.ReadFile(log + ".html")
	rig.Must(t, err)
	wantText(t, string(page), "</html>", "uid 0", "p0")
}

func TestAFullMapIsReportedAndThoseInItKeepTheirDelay(t *testing.T) {
	l := backendLAN(t)
	d, agent := l.startDuel(true)
	flows, err := ebpf.LoadPinnedMap(l.pins()+"/flows", nil)
	rig.Must(t, err)
	defer flows.Close()
	// Copies of a real flow, under other addresses, last for the 10 s until they are swept.
	key, err := flows.NextKeyBytes(nil)
	rig.Must(t, err)
	value, err := flows.LookupBytes(key)
	for n := uint32(1); err == nil; n++ {
		binary.BigEndian.PutUint32(key, n)
		err = flows.Put(key, value)
	}

	newcomer := l.flow(d.server.UDPConn, cho4)
	rig.Play(t, 40, 200, newcomer)
	agent.Lag(cho4, 40*ms)
	span := rig.Watch(3 * second)
	newcomer.WantHold(span, 0)
	d.ann.WantHold(span, 60*ms)
	agent.AwaitStatus(second, "the maps are full")
	wantText(t, agent.Status().Devices[0].Warning, "the maps are full")
	newcomer.AwaitHold(40*ms, 3*ms, 12*second)
}
