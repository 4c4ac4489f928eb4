//go:build !guest

package test

import (
	"testing"

	"evenping/test/internal/rig"
)

func TestAFormatThatDoesNotMatchIsReported(t *testing.T) {
	l := backendLAN(t)
	d := l.duel(true)
	otherGame := func(uint32, uint32) []byte { return []byte("a packet of another game") }
	(&rig.QuakeClient{Flow: d.ann, Header: otherGame}).Play(game4, 10*ms)
	agent := l.box.StartAgent(l.launch(serverConfig("duel", game4, `ping_source = "wire"`)))

	agent.AwaitStatus(20*second, "the packet format")
	d.ann.WantHold(rig.Watch(second), 0)
	wantText(t, agent.Command("status"), "unmeasured", `the packet format "quake3"`)
}
