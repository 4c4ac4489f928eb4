package agent

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
	"evenping/internal/view/events"
	"evenping/rcon"
)

// wantEvents lets ten seconds pass, and compares what was published in them.
func wantEvents(t *testing.T, s *events.Subscription, want ...string) {
	t.Helper()
	time.Sleep(10 * time.Second)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	published, _ := s.Wait(ctx) // it fails if there are none
	var got []string
	for _, event := range published {
		got = append(got, event.Server+" "+string(event.Kind)+": "+event.Text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASubscriberIsToldOfChangesOnly(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, err := w.agent.Subscribe()
		if err != nil {
			t.Fatal(err)
		}
		wantEvents(t, s)

		w.with(func() {
			w.extraRows = []rcon.Row{{Slot: 3, Name: "cy", Addr: netip.MustParseAddrPort("192.0.2.12:0"), Ping: 70 * ms}}
		})
		wantEvents(t, s, "duel join: cy joined")
		w.with(func() { w.extraRows = nil })
		wantEvents(t, s, "duel leave: cy left")

		if _, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Lock, Target: 90}); err != nil {
			t.Fatal(err)
		}
		wantEvents(t, s, "duel target: the target is locked at 90.0 ms")

		w.settings["max_ping"] = 120
		if _, err := w.agent.Reload(""); err != nil {
			t.Fatal(err)
		}
		wantEvents(t, s)
	})
}
