package agent

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/loader"
	"evenping/rcon"
)

// learningKernel has two flows while it learns all clients. Only ann answers.
type learningKernel struct {
	*world
	learning bool
}

func (k *learningKernel) SetNewcomers(_ loader.Source, n loader.Newcomers) error {
	k.with(func() { k.learning = n.Learn })
	return nil
}

func (k *learningKernel) AppendFlows(flows []loader.Flow, from loader.Source, to netip.AddrPort) []loader.Flow {
	if !k.learns() {
		return k.world.AppendFlows(flows, from, to)
	}
	return append(flows,
		loader.Flow{Client: netip.AddrPortFrom(ann.Addr(), 40000), Identified: true},
		loader.Flow{Client: netip.AddrPortFrom(bob.Addr(), 40000)})
}

func (k *learningKernel) learns() (learning bool) {
	k.with(func() { learning = k.learning })
	return learning
}

func TestUnlistedClientsAreLearnedOnlyUnderAConfirmedFormat(t *testing.T) {
	for name, want := range map[string]bool{"quake3": true, "goldsrc": true, "source": false, "cs2": false} {
		inWorld(t, func(t *testing.T, w *world) {
			kernel := &learningKernel{world: w}
			w.settings = map[string]any{"game": name, "rcon": "192.0.2.1"}
			w.stop()
			w.startOn(t, kernel)
			time.Sleep(5 * time.Second)
			if kernel.learns() != want {
				t.Errorf("%s: the kernel learns all clients: %t", name, kernel.learns())
			}
		})
	}
}

func TestAServerThatMustNotBePolledHasThePlayersOfItsTraffic(t *testing.T) {
	const why = "status can hang this server"
	inWorld(t, func(t *testing.T, w *world) {
		kernel := &learningKernel{world: w}
		w.settings["ping_source"] = "rcon" // so that only the switch to the traffic has all clients learned
		w.stop()
		w.startOn(t, kernel)
		time.Sleep(20 * time.Second)
		if _, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Lock}); err != nil {
			t.Fatal(err)
		}

		w.with(func() { w.err = rcon.UnsafeStatusError(why) })
		time.Sleep(time.Minute)
		s := w.server()
		if s.State != api.OK || s.Error != "" || s.PollErrors != 0 || !slices.Contains(s.Warnings, why) || !s.Locked {
			t.Errorf("the server is %+v", s)
		}
		if len(s.Players) != 1 || s.Players[0].Name != "player-1" || s.Players[0].Reason != "idle" {
			t.Errorf("the players are %+v, want only the one who answers", s.Players)
		}
		if n := strings.Count(w.logged(), why); n != 1 {
			t.Errorf("the cause is logged %d times", n)
		}

		// The server is replaced by another program.
		w.with(func() { w.err = nil })
		time.Sleep(20 * time.Second)
		w.want(t, api.OK, 60*ms)
		if s := w.server(); slices.Contains(s.Warnings, why) || !s.Locked || kernel.learns() {
			t.Errorf("the server is %+v, and the kernel learns all clients: %t", s, kernel.learns())
		}
	})
}
