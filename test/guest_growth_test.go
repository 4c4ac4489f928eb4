//go:build guest

package test

import (
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

func TestTheReleasedAgentsSmallMapsAreInheritedAndGrown(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	presentBinary := rig.Binary()
	t.Setenv(rig.BinaryVariable, firstRelease)
	m, agent := l.startGrowthMatch()
	wantText(t, agent.Command("status --json"), `"version":"released"`)
	t.Setenv(rig.BinaryVariable, presentBinary)
	m.startRamp(agent)

	// The second restart needs the pins of the grown maps.
	since := time.Now()
	for _, games := range []int{3, 10} {
		agent.Signal(syscall.SIGUSR2)
		agent.Wait()
		launch := l.launch(withTCPGames(games))
		launch.Socket = agent.Socket
		agent = l.box.StartAgent(launch)
		agent.AwaitLog(second, "going on with the maps")
		if room := l.roomForFlows(); room < uint32(8000+games*4096) {
			t.Errorf("%d TCP games have room for only %d flows", games, room)
		}
	}
	m.wantUndisturbed(since)
}
