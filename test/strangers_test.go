//go:build !guest

package test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// rawUDP sends datagrams from one address to another, with any ports.
func rawUDP(t *testing.T, host *rig.Host, from, to string) (send func(fromPort, toPort int, payload string)) {
	t.Helper()
	var raw *net.IPConn
	host.Do(func() (err error) {
		raw, err = net.DialIP("ip4:udp", &net.IPAddr{IP: net.ParseIP(from)}, &net.IPAddr{IP: net.ParseIP(to)})
		return err
	})
	t.Cleanup(func() { raw.Close() })
	return func(fromPort, toPort int, payload string) {
		fields := []uint16{uint16(fromPort), uint16(toPort), uint16(8 + len(payload)), 0}
		header, _ := binary.Append(nil, binary.BigEndian, fields)
		_, _ = raw.Write(append(header, payload...)) // it fails after each ICMP error
	}
}

func residentKB(t *testing.T, agent *rig.Agent) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.Pid()))
	rig.Must(t, err)
	kilobytes, err := strconv.Atoi(strings.TrimSpace(between(string(status), "VmRSS:", "kB")))
	rig.Must(t, err)
	return kilobytes
}

func TestTenThousandStrangersChangeNoDelayAndFillNoMap(t *testing.T) {
	l := backendLAN(t)
	tr := l.startTrio(l.launch(anyUDPGame), game4, ann4, bob4, cho4)
	tr.awaitHolds(t, holdsFor(60*ms), trioLevelTime)
	before := residentKB(t, tr.Agent)
	ask := rawUDP(t, l.players, "198.51.100.13", "198.51.100.1")
	answer := rawUDP(t, l.box, "198.51.100.1", "198.51.100.13")

	// Ten thousand only send. As many more are answered, often enough for their packets to be copied.
	const firstPort, each = 10_000, 10_000
	start := time.Now()
	for stranger := range each {
		ask(firstPort+stranger, 27960, "let me in")
		for range 4 {
			ask(firstPort+each+stranger, 27960, "what is your name?")
			answer(27960, firstPort+each+stranger, "a game server")
		}
		time.Sleep(time.Until(start.Add(time.Duration(stranger) * 800 * time.Microsecond)))
	}
	tr.wantHolds(t, holdsFor(60*ms), rig.Span{From: start.Add(3 * second), To: time.Now()})

	players := len(tr.Status().Servers[0].Players)
	growth := residentKB(t, tr.Agent) - before
	t.Logf("measured: the agent has grown by %d kB", growth)
	const mostNewcomers = 256
	if flows := l.entries("flows"); players != 3 || flows > 3+mostNewcomers {
		t.Errorf("%d players and %d flows, want 3 and at most %d more", players, flows, mostNewcomers)
	}
}

func TestPlayersWhoCannotBeTimedAreReportedAndCanBeLagged(t *testing.T) {
	l := backendLAN(t)
	flow := l.flow(l.box.ListenUDP(game4), ann4)
	rng := rand.New(rand.NewPCG(1, 2))
	encrypted := func(uint32, uint32) []byte { return binary.BigEndian.AppendUint64(nil, rng.Uint64()) }
	(&rig.QuakeClient{Flow: flow, Header: encrypted}).Play(game4, 10*ms)
	size := 200
	rig.Repeat(t, 20, func() {
		size = 200 + (size+1)%50
		flow.Send(size)
	})
	agent := l.box.StartAgent(l.launch(anyUDPGame))

	agent.AwaitStatus(15*second, "seen but cannot be timed")
	flow.WantHold(rig.Watch(2*second), 0)
	wantText(t, agent.Command("status"), "unmeasured", "seen but cannot be timed", `"icmp"`, `roster = "push"`)

	agent.Command("lag set player-1 40ms")
	ramp(40 * ms)
	flow.WantHold(rig.Watch(second), 40*ms)
}
