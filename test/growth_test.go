package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"evenping/test/internal/rig"
)

// withTCPGames is the duel's configuration and so many TCP games, each of which needs room for 4,096 players.
func withTCPGames(games int) string {
	config := serverConfig("duel", game4)
	for i := range games {
		config += fmt.Sprintf("[[server]]\nname = \"tcp%d\"\ngame = \"tcp\"\ngame_port = %d\n", i, 30000+i)
	}
	return config
}

// roomForFlows is the size of the pinned flows map.
func (l *lan) roomForFlows() uint32 {
	l.t.Helper()
	flows, err := ebpf.LoadPinnedMap(l.pins()+"/flows", nil)
	rig.Must(l.t, err)
	defer flows.Close()
	return flows.MaxEntries()
}

// growthMatch has the flows that would show it if they lost their state.
type growthMatch struct {
	*duel
	t *testing.T
	// ramping is on its way down while the maps grow. Without its state it would step down, and overtake itself.
	ramping *rig.Flow
	overTCP *rig.Flow
	stop    func()
}

const longLag = 300 * ms

func (l *lan) startGrowthMatch() (*growthMatch, *rig.Agent) {
	d, agent := l.startDuel(true)
	m := &growthMatch{duel: d, t: l.t, ramping: l.flow(d.server.UDPConn, cho4)}
	m.overTCP, _ = rig.TCPFlow(l.box, "198.51.100.1:8085", l.players, "198.51.100.13:40000", 200)
	stopUDP := rig.Play(l.t, 500, 200, m.ramping)
	stopTCP := rig.Play(l.t, 50, 200, m.overTCP)
	m.stop = func() {
		stopUDP()
		stopTCP()
		d.stop()
	}
	agent.Lag(m.overTCP.Addr, 20*ms)
	return m, agent
}

// startRamp leaves the ramping flow with over two seconds to go.
func (m *growthMatch) startRamp(agent *rig.Agent) {
	agent.Lag(cho4, longLag)
	m.ramping.AwaitHold(longLag, 3*ms, 6*second)
	agent.Lag(cho4, 10*ms)
}

func (m *growthMatch) wantUndisturbed(since time.Time) {
	m.t.Helper()
	m.ramping.AwaitHold(10*ms, 3*ms, 6*second)
	span := rig.Span{From: since, To: time.Now()}
	m.stop()
	wantSteady(m.t, m.ann, span, 60*ms)
	wantSteady(m.t, m.overTCP, span, 20*ms)
	if least := slices.Min(m.ann.Holds(span)); least < 55*ms {
		m.t.Errorf("a packet was held for only %s", least)
	}
	for _, flow := range []*rig.Flow{m.ann, m.ramping, m.overTCP} {
		flow.WantIntact()
	}
}

func TestTheMapsGrowForAddedServersWithoutDisturbingAPacket(t *testing.T) {
	l := backendLAN(t)
	before := l.state()
	m, agent := l.startGrowthMatch()
	if room := l.roomForFlows(); room > 8192 {
		t.Errorf("one server has room for %d flows, which each sweep visits", room)
	}
	m.startRamp(agent)

	since := time.Now()
	for _, games := range []int{1, 4, 10} {
		config := filepath.Join(filepath.Dir(agent.Socket), "evenping.toml")
		rig.Must(t, os.WriteFile(config, []byte(withTCPGames(games)), 0o644))
		agent.Command("reload")
		if room := l.roomForFlows(); room < uint32(8000+games*4096) {
			t.Errorf("%d TCP games have room for only %d flows", games, room)
		}
		time.Sleep(300 * ms)
	}
	m.wantUndisturbed(since)
	if device := agent.Status().Devices[0]; device.Repairs != 0 || device.Fault != "" {
		t.Errorf("%+v", device)
	}
	agent.Stop()
	l.wantState(before)
}
