package agent

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee/verdict"
	"evenping/loader"
)

func TestAGameThatDropsUpdatesIsShownAndNotJudgedLevel(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		// Ann's packets are halved while she has more than her first delay, until the game recovers.
		recovered := false
		sent := map[netip.AddrPort]float64{}
		counted := map[netip.AddrPort]time.Time{}
		start := time.Now()
		w.with(func() {
			w.onWire = func(flow *loader.Flow) {
				rate := 60.0
				if flow.Stamped > 75*ms && !recovered {
					rate = 30
				}
				sent[flow.Client] += rate * time.Since(cmp.Or(counted[flow.Client], start)).Seconds()
				counted[flow.Client] = time.Now()
				flow.Packets += uint64(sent[flow.Client])
			}
		})
		time.Sleep(20 * time.Second)
		w.with(func() { w.distances[bob] = 100 * ms })
		time.Sleep(40 * time.Second)
		w.wantAnn(t, api.FewerPackets, "packets to this player fell from 60 a second to 30")
		if warnings := strings.Join(w.server().Warnings, ";"); !strings.Contains(warnings, "1 of 2 players have fewer") {
			t.Errorf("the warnings are %q", warnings)
		}

		w.startMatch(t, api.StartMatchRequest{Force: true})
		time.Sleep(10 * time.Second)
		w.with(func() { recovered = true })
		time.Sleep(5 * time.Second)
		w.wantAnn(t, "equalized", "")
		v := w.endMatch(t).Verdict
		if v.Level || len(v.Incidents) != 1 || v.Incidents[0].Reason != api.FewerPackets {
			t.Errorf("%s: %+v", verdict.Headline(v), v)
		}
	})
}
