package agent

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/rcon"
)

var (
	solo      = rcon.Role{}
	red       = rcon.Role{Team: "red"}
	blue      = rcon.Role{Team: "blue"}
	spectator = rcon.Role{Spectator: true}

	caster = rcon.Row{Slot: 3, Name: "caster", Addr: netip.MustParseAddrPort("192.0.2.12:0"), Ping: 129 * ms}
)

// restart starts a new agent with these settings, and without the old one's delays.
func (w *world) restart(t *testing.T, settings map[string]any) {
	t.Helper()
	w.stop()
	w.delays = nil
	maps.Copy(w.settings, settings)
	w.start(t)
}

// wantNoHigherTarget watches for the time d that the target does not rise above bob's 70 ms.
func (w *world) wantNoHigherTarget(t *testing.T, d time.Duration) {
	t.Helper()
	for range d / time.Second {
		time.Sleep(time.Second)
		if server := w.server(); server.Target > 70 {
			t.Fatalf("%+v", server)
		}
	}
}

func (w *world) wantWarnings(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(w.server().Warnings, "; "); got != want {
		t.Errorf("the warnings are %q, want %q", got, want)
	}
}

func TestACasterWhoJoinsADuelNeverMovesTheTarget(t *testing.T) {
	for phase := range 6 {
		inWorld(t, func(t *testing.T, w *world) {
			w.with(func() { w.roles = map[int]rcon.Role{0: solo, 1: solo} })
			time.Sleep(time.Duration(40+phase) * time.Second)
			w.with(func() {
				w.extraRows = []rcon.Row{caster}
				w.roles[caster.Slot] = spectator
			})
			w.wantNoHigherTarget(t, 40*time.Second)
			w.want(t, api.OK, 60*ms)
		})
	}
}

func TestACasterDoesNotMoveTheTargetWhileTheFirstAnswerIsLost(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() {
			w.extraRows = []rcon.Row{caster}
			w.roles = map[int]rcon.Role{0: solo, 1: solo, caster.Slot: spectator}
			w.rolesErr = rcon.ErrSilent
		})
		w.restart(t, nil)
		w.wantNoHigherTarget(t, 2*time.Second)
		w.with(func() { w.rolesErr = nil })
		w.wantNoHigherTarget(t, 10*time.Second)
		w.want(t, api.OK, 60*ms)
	})
}

func TestAServerThatNeverTellsRolesIsStillEqualized(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.rolesErr = rcon.ErrSilent })
		w.restart(t, nil)
		time.Sleep(7 * time.Second)
		w.want(t, api.OK, 60*ms)
	})
}

func TestARestartKeepsTheDelaysWhileTheRolesAreAskedFor(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.roles = map[int]rcon.Role{0: solo, 1: solo}
		w.rolesErr = rcon.ErrSilent
		w.start(t)
		w.wantSteady(t, 10*time.Second)
	})
}

func TestTeamsAreKnownWithin7SecondsOfAChange(t *testing.T) {
	for phase := range 6 {
		for _, before := range []rcon.Role{spectator, red} {
			inWorld(t, func(t *testing.T, w *world) {
				w.with(func() { w.roles = map[int]rcon.Role{0: before, 1: before} })
				time.Sleep(time.Duration(90+phase) * time.Second)
				w.with(func() { w.roles = map[int]rcon.Role{0: red, 1: blue} })
				time.Sleep(7 * time.Second)
				if teams := w.server().Teams; len(teams) != 2 {
					t.Errorf("from %+v, at second %d: %+v", before, phase, teams)
				}
			})
		}
	}
}

func TestThePolicyTeamsSaysWhenItHasNoTwoTeams(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restart(t, map[string]any{"policy": "teams"})
		time.Sleep(10 * time.Second)
		w.wantWarnings(t, `the policy is "teams", but no player has a team, so it acts as "highest"`)

		w.with(func() { w.roles = map[int]rcon.Role{0: red, 1: red} })
		time.Sleep(40 * time.Second)
		w.wantWarnings(t, `the policy is "teams", but only one team has players, so nobody is delayed`)

		w.with(func() { w.roles[1] = blue })
		time.Sleep(20 * time.Second)
		w.wantWarnings(t, "")
		if got := fmt.Sprint(w.server().Teams); got != "[{blue 1 70 70} {red 1 10 70}]" {
			t.Errorf("the teams are %s", got)
		}
		if n := strings.Count(w.logged(), "the policy is"); n != 2 {
			t.Errorf("%d warnings are logged, want each once", n)
		}
	})
}
