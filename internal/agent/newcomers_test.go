package agent

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/loader"
	"evenping/rcon"
)

func TestTheKernelKeepsTheDelayOfAPlayerWhoHasLeftForSomeMinutes(t *testing.T) {
	visitor := rcon.Row{Slot: 3, Name: "visitor", Addr: netip.MustParseAddrPort("192.0.2.12:27960"), Ping: 70 * ms}
	anyPort := netip.AddrPortFrom(visitor.Addr.Addr(), 0)
	inWorld(t, func(t *testing.T, w *world) {
		wantReserved := func(want time.Duration) {
			t.Helper()
			if got := w.Delays(loader.Source{})[anyPort]; got != want {
				t.Errorf("the delay for the address is %s, want %s", got, want)
			}
		}
		w.with(func() { w.extraRows = []rcon.Row{visitor} })
		time.Sleep(20 * time.Second)
		w.with(func() {
			w.extraRows = nil
			w.distances[bob] = 120 * ms
		})
		time.Sleep(4 * time.Minute)
		wantReserved(50 * ms)
		time.Sleep(2 * time.Minute)
		wantReserved(0)
	})
}

func TestTheDelayOfAPlayerWhomTheRosterHasLostEnds(t *testing.T) {
	lost := rcon.Row{Slot: 3, Name: "lost", Addr: netip.MustParseAddrPort("192.0.2.12:27960"), Ping: 70 * ms}
	anyPort := netip.AddrPortFrom(lost.Addr.Addr(), 0)
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() {
			w.extraRows = []rcon.Row{lost}
			w.alsoSeen = []netip.AddrPort{lost.Addr}
		})
		time.Sleep(20 * time.Second)
		w.with(func() {
			w.extraRows = nil
			w.distances[bob] = 120 * ms
		})
		time.Sleep(25 * time.Second)
		if got := w.Delays(loader.Source{})[anyPort]; got != 50*ms {
			t.Errorf("while they may be connecting, the delay is %s", got)
		}
		time.Sleep(25 * time.Second)
		w.with(func() { w.alsoSeen = nil })
		for range 10 {
			if got := w.Delays(loader.Source{})[anyPort]; got != 0 {
				t.Fatalf("the delay is still %s", got)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestANewcomerWaitsForTheJoinGrace(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restart(t, map[string]any{"join_grace": "1m"})
		time.Sleep(20 * time.Second)
		w.with(func() {
			w.extraRows = []rcon.Row{caster}
			w.alsoSeen = []netip.AddrPort{caster.Addr}
		})
		w.wantNoHigherTarget(t, 55*time.Second)
		if p := w.server().Players[2]; p.Reason != "newcomer" || !strings.Contains(p.Note, "1m0s (join_grace)") {
			t.Errorf("the newcomer is %+v", p)
		}
		time.Sleep(20 * time.Second)
		if target := w.server().Target; target != api.ToMillis(caster.Ping) {
			t.Errorf("the target is %v", target)
		}
	})
}

func TestStatusHasTheLossThatTheKernelCounts(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		if loss := w.server().Players[0].Loss; loss != nil {
			t.Errorf("without numbered packets the loss is %v", *loss)
		}
		w.with(func() {
			w.onWire = func(flow *loader.Flow) {
				flow.Numbered = 40
				flow.Lost = 10
			}
		})
		time.Sleep(5 * time.Second)
		if p := w.server().Players[0]; p.Loss == nil || *p.Loss != 25 || p.Jitter != nil {
			t.Errorf("got %+v, want a loss of 25%% and no jitter", p)
		}
	})
}
