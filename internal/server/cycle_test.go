package server

import (
	"fmt"
	"testing"
	"time"

	"evenping/internal/game"
	"evenping/internal/roster"
	"evenping/loader"
)

const ms = time.Millisecond

func TestThePingsWindowFollowsTheSnapshotRate(t *testing.T) {
	var s Server
	s.config.Game, _ = game.Lookup("quake3")
	for gap, want := range map[time.Duration]string{
		0:        "1.6s 50ms 1s",
		ms:       "1.6s 8ms 256ms",
		25 * ms:  "1.6s 25ms 800ms",
		200 * ms: "6.4s 200ms 1s",
	} {
		p := s.reportedPing(&roster.Player{Flow: &loader.Flow{Gap: gap}})
		if fmt.Sprint(p.Window, p.Step, p.Limit) != want {
			t.Errorf("a gap of %s gives %+v, want %s", gap, p, want)
		}
	}
}
