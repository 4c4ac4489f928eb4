//go:build guest

package test

import (
	"fmt"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// The busy servers have one player each, who leaves as the duel begins. Their polls are spread over the interval.
func TestTheFirstPlayersOfAnIdleServerAreLevelAsSoonAsOnABusyOne(t *testing.T) {
	l := backendLAN(t)
	const each = 6
	var (
		config  string
		servers []*rig.StandIn
	)
	isBusy := func(i int) bool { return i < each }
	for i := range 2 * each {
		addr := fmt.Sprint("198.51.100.1:", 28000+i)
		config += serverConfig(fmt.Sprint("s", i), addr)
		servers = append(servers, rig.NewStandIn(l.box, addr, true))
		if isBusy(i) {
			servers[i].SetPlayers(playerAt(l.flow(servers[i].UDPConn, fmt.Sprint("198.51.100.12:", 41000+i)), 20*ms))
		}
	}
	agent := l.box.StartAgent(l.launch(config))
	time.Sleep(36 * second)
	polled := agent.Status().Servers
	if busy, idle := polled[0].Polls, polled[each].Polls; idle > busy-1 {
		t.Fatalf("an empty server was polled %d times, and a busy one %d", idle, busy)
	}

	took := map[bool][]time.Duration{}
	for i := range each {
		pair := []int{i, each + i}
		duels := make([]*rig.Duel, len(pair))
		for j, n := range pair {
			duels[j] = rig.NewDuel(servers[n], servers[n].LocalAddr().String(), l.players, 40000+n)
		}
		for j, d := range duels {
			d.AwaitLevel(10 * second)
			took[isBusy(pair[j])] = append(took[isBusy(pair[j])], d.Near.FirstHeldFor(47*ms).Sub(d.Joined).Round(100*ms))
			d.Stop()
		}
	}
	t.Logf("measured: level after %s on busy servers, and after %s on idle ones", took[true], took[false])
	// Both wait for a cycle, which comes once a second.
	if rig.Quantile(took[false], 0.5) > rig.Quantile(took[true], 0.5)+second {
		t.Error("an idle server is slower")
	}
}
