package agent

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/rcon"
)

// wantAnn checks the reason and a part of the note in ann's status.
func (w *world) wantAnn(t *testing.T, reason, note string) {
	t.Helper()
	if p := w.server().Players[0]; p.Reason != reason || !strings.Contains(p.Note, note) {
		t.Fatalf("got %s (%s), want %s (%s)", p.Reason, p.Note, reason, note)
	}
}

func TestAPlayerWithoutTrafficIsNotDelayable(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.unseen = true })
		time.Sleep(6 * time.Second)
		w.wantAnn(t, api.NotDelayable, "no packets from port 27960")
		w.with(func() { w.unseen = false })
		time.Sleep(2 * time.Second)
		w.wantAnn(t, "equalized", "")
	})
}

func TestARowWithoutAnAddressIsNoPlayer(t *testing.T) {
	for _, addr := range []netip.AddrPort{{}, netip.MustParseAddrPort("0.0.0.0:0"), netip.MustParseAddrPort("[::]:0")} {
		inWorld(t, func(t *testing.T, w *world) {
			w.with(func() { w.extraRows = []rcon.Row{{Slot: 3, Addr: addr, Skip: rcon.Connecting}} })
			w.wantSteady(t, 10*time.Second)
			s := w.server()
			if len(s.Players) != 2 || len(s.Skipped) != 2 || s.Skipped[1].Reason != "connecting" {
				t.Errorf("%v: %+v", addr, s)
			}
			w.with(func() {
				if _, has := w.delays[addr]; has {
					t.Errorf("the kernel has a rule for %v", addr)
				}
			})
		})
	}
}

func TestAPlayerWhoCannotBeTimedIsUnmeasuredAfter15Seconds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.delays = nil
		w.settings["ping_source"] = "wire"
		w.start(t)
		time.Sleep(14 * time.Second)
		w.wantAnn(t, "measuring", "")
		time.Sleep(2500 * ms)
		w.wantAnn(t, "unmeasured", `the packet format "quake3"`)

		time.Sleep(time.Minute)
		if n := strings.Count(w.logged(), `"reason":"unmeasured"`); n != 2 {
			t.Errorf("it was logged %d times, want once for each player", n)
		}
	})
}

func TestStatusSaysEqualizedOnlyWhilePacketsHaveTheirDelay(t *testing.T) {
	for name, change := range map[string]func(*world){
		"a new target":      func(w *world) { w.distances[bob] = 130 * ms },
		"no packets":        func(w *world) { w.unseen = true },
		"undelayed packets": func(w *world) { w.unheld = true },
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.with(func() { change(w) })
			for range 60 {
				time.Sleep(time.Second)
				if p := w.server().Players[0]; p.Reason == "equalized" && p.Stamped < p.Added {
					t.Fatalf("%s: %+v", name, p)
				}
			}
		})
	}
}

func TestADelayThatPacketsDoNotGetIsNotApplied(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.unheld = true })
		time.Sleep(5 * time.Second)
		w.wantAnn(t, "not_applied", "packets get less delay than they should")
		w.with(func() { w.unheld = false })
		time.Sleep(2 * time.Second)
		w.wantAnn(t, "equalized", "")
	})
}
