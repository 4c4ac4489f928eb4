package agent

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee"
	"evenping/rcon"
)

func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.As(err, new(api.BadRequest)) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

// addCaster lets the caster join a game that does not tell spectators.
func (w *world) addCaster(t *testing.T) {
	t.Helper()
	w.with(func() { w.extraRows = []rcon.Row{caster} })
	time.Sleep(10 * time.Second)
	w.wantTarget(t, 129)
}

func (w *world) wantTarget(t *testing.T, want api.Millis) {
	t.Helper()
	if server := w.server(); server.Target != want {
		t.Fatalf("want a target of %v ms: %+v", want, server)
	}
}

func (w *world) exempt(t *testing.T, request api.ExemptRequest) {
	t.Helper()
	if _, err := w.agent.referee.Exempt("", request); err != nil {
		t.Fatal(err)
	}
}

func TestAPlayerIsExemptedByNameSlotOrAddress(t *testing.T) {
	for _, request := range []api.ExemptRequest{
		{Player: "caster"},
		{Player: "CASTER", Server: "duel"},
		{Player: "3"},
		{Addr: caster.Addr},
		{Addr: netip.MustParseAddrPort("[::ffff:192.0.2.12]:0")},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.addCaster(t)
			w.exempt(t, request)
			time.Sleep(time.Second)
			w.wantTarget(t, 70)

			if ended, err := w.agent.referee.Unexempt("", request); len(ended) != 1 {
				t.Fatalf("%+v: got %v, %v", request, ended, err)
			}
			time.Sleep(time.Second)
			w.wantTarget(t, 129)
		})
	}
}

func TestAnExemptionOutlastsAReloadARestartAndItsPlayer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addCaster(t)
		w.exempt(t, api.ExemptRequest{Player: "caster"})
		w.reload(t, "max_added", "140ms")
		w.wantNoHigherTarget(t, 15*time.Second)
		w.restart(t, nil)
		w.wantNoHigherTarget(t, 15*time.Second)

		w.with(func() {
			w.extraRows[0].Slot = 7
			w.extraRows[0].Name = "renamed"
		})
		w.wantNoHigherTarget(t, 15*time.Second)

		w.with(func() { w.extraRows = nil })
		time.Sleep(5 * time.Second)
		ended, err := w.agent.referee.Unexempt("", api.ExemptRequest{Player: "caster"})
		if fmt.Sprint(ended) != "[{duel 192.0.2.12:0 caster}]" {
			t.Fatalf("got %v, %v", ended, err)
		}
		w.restart(t, nil)
		if left := w.server().Exemptions; len(left) != 0 {
			t.Errorf("%v are left", left)
		}
	})
}

func TestAnExemptPlayerIsToldThatTheirDelayHasEnded(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.exempt(t, api.ExemptRequest{Player: "0"})
		time.Sleep(4 * time.Second)
		w.want(t, api.OK, 0)
		w.wantLastTold(t, "tell 0 evenping: you are exempt, so no delay is added to your ping")
	})
}

func TestAPlayerBehindASharedAddressIsExemptedAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		neighbour := rcon.Row{Slot: 4, Name: "neighbour", Addr: netip.AddrPortFrom(caster.Addr.Addr(), 2), Ping: 90 * ms}
		withPort := caster
		withPort.Addr = netip.AddrPortFrom(caster.Addr.Addr(), 1)
		w.with(func() { w.extraRows = []rcon.Row{withPort, neighbour} })
		time.Sleep(10 * time.Second)
		w.exempt(t, api.ExemptRequest{Player: "caster"})
		time.Sleep(time.Second)
		w.wantTarget(t, 90)
	})
}

func TestAWordThatSelectsNoOnePlayerIsRefusedWithTheCandidates(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		imitator := rcon.Row{Slot: 4, Name: "1", Addr: netip.MustParseAddrPort("192.0.2.13:0")}
		neighbour := rcon.Row{Slot: 5, Name: "neighbour", Addr: imitator.Addr}
		w.with(func() { w.extraRows = []rcon.Row{caster, imitator, neighbour} })
		time.Sleep(3 * time.Second)
		for word, want := range map[string]string{
			"p": `"p" fits 2 players: "p" (server duel, slot 0, 192.0.2.10), "p" (server duel, slot 1, 192.0.2.11); add`,
			"1": `"1" fits 2 players: "p" (server duel, slot 1, 192.0.2.11), "1" (server duel, slot 4, 192.0.2.13)`,

			"cast":      `no player has that name or slot; did you mean "caster" (server duel, slot 3, 192.0.2.12)?`,
			"9":         "no player has that name or slot; see",
			"neighbour": "shares an address",
			"":          "needs the address of one client",
		} {
			_, err := w.agent.referee.Exempt("", api.ExemptRequest{Player: word})
			wantRefusal(t, err, want)
			_, err = w.agent.referee.Unexempt("", api.ExemptRequest{Player: word})
			wantRefusal(t, err, want)
			_, err = w.agent.referee.SetLag("", api.LagRequest{Player: word, Delay: 100})
			wantRefusal(t, err, want)
		}
		if status := w.agent.Status(); len(status.Lags)+len(status.Servers[0].Exemptions) != 0 {
			t.Errorf("%+v", status)
		}
	})
}

func TestUnexemptSaysWhyThereIsNothingToEnd(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.reload(t, "exempt", "192.0.2.11")
		_, err := w.agent.referee.Unexempt("", api.ExemptRequest{Addr: ann})
		wantRefusal(t, err, "192.0.2.10 is not exempt")
		_, err = w.agent.referee.Unexempt("", api.ExemptRequest{Addr: bob})
		wantRefusal(t, err, "duel: the config file exempts 192.0.2.11")
	})
}

func TestExemptionsHaveALimit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var full []api.Exemption
		for port := range uint16(256) {
			full = append(full, api.Exemption{Server: "duel", Addr: netip.AddrPortFrom(caster.Addr.Addr(), port)})
		}
		w.agent.servers.all()[0].SetRulings(referee.Rulings{Exemptions: full})
		w.exempt(t, api.ExemptRequest{Addr: caster.Addr}) // this one is there already
		_, err := w.agent.referee.Exempt("", api.ExemptRequest{Addr: ann})
		wantRefusal(t, err, "at most 256 exemptions")
	})
}

func TestALagIsSetAndClearedByName(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addCaster(t)
		w.setLag(t, api.LagRequest{Player: "caster", Delay: 100})
		w.setLag(t, api.LagRequest{Player: "0", Delay: 100})
		lags := w.agent.Status().Lags
		if len(lags) != 2 || lags[0].Addr != ann || lags[1].Addr != caster.Addr || lags[1].Scope != onDuel {
			t.Fatalf("%+v", lags)
		}

		w.with(func() { w.extraRows = nil })
		time.Sleep(5 * time.Second)
		for _, word := range []string{"caster", "0"} {
			if cleared, err := w.agent.referee.ClearLags("", api.LagRequest{Player: word}); len(cleared) != 1 {
				t.Errorf("%s: cleared %v, %v", word, cleared, err)
			}
		}
	})
}
