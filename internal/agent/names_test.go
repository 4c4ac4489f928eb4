package agent

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/rcon"
)

const oneServer = "[[server]]\nname = 'duel'\ngame = 'quake3e'\nrcon = '192.0.2.1'\nannounce = true\n"

// nextCycle is longer than the interval: a sleep that ends on a cycle's tick may end before that cycle.
const nextCycle = 1100 * time.Millisecond

func (w *world) name(t *testing.T, player string, identity api.Identity) {
	t.Helper()
	if _, err := w.agent.referee.Name("alice", api.NameRequest{Player: player, Identity: identity}); err != nil {
		t.Fatal(err)
	}
	time.Sleep(nextCycle)
}

func (w *world) unname(t *testing.T, player string) {
	t.Helper()
	if _, err := w.agent.referee.Unname("alice", api.NameRequest{Player: player}); err != nil {
		t.Fatal(err)
	}
	time.Sleep(nextCycle)
}

// wantNames takes each player as NAME or NAME/TEAM.
func (w *world) wantNames(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, p := range w.server().Players {
		got = append(got, strings.TrimSuffix(p.Name+"/"+p.Team, "/"))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the players are %q, want %q", got, want)
	}
}

func TestANameOutlastsAReloadARestartAndItsPlayer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addCaster(t)
		w.name(t, "3", api.Identity{Name: " Zoë "})
		w.name(t, "zoë", api.Identity{Team: "red"})
		w.wantNames(t, "p", "p", "Zoë/red")

		w.reload(t, "ping_source", "rcon") // the server starts over
		time.Sleep(5 * time.Second)
		w.wantNames(t, "p", "p", "Zoë/red")
		w.with(func() { w.extraRows[0].Slot = 7 })
		w.restart(t, nil)
		time.Sleep(5 * time.Second)
		w.wantNames(t, "p", "p", "Zoë/red")

		w.with(func() { w.extraRows = nil })
		time.Sleep(5 * time.Second)
		w.unname(t, "Zoë")
		w.restart(t, nil)
		if left := w.agent.referee.Names(); len(left) != 0 {
			t.Errorf("%v are left", left)
		}
	})
}

func TestAPlayerFromTheTrafficGetsTheirLabelBackAfterARestart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		kernel := &rakNetKernel{world: w}
		w.restartAs(t, kernel, map[string]any{"game": "bedrock"})
		time.Sleep(20 * time.Second)
		before := w.server().Players
		w.name(t, before[0].Name, api.Identity{Name: "Rapha"})
		w.restartAs(t, kernel, map[string]any{"game": "bedrock"})
		time.Sleep(10 * time.Second)
		w.wantNames(t, "Rapha", before[1].Name)
		w.unname(t, "Rapha")
		w.wantNames(t, before[0].Name, before[1].Name)
	})
}

func TestAVerdictAndTheLogHaveTheGivenNameAndRconDoesNot(t *testing.T) {
	const name = `=bob"; quit <b>`
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, oneServer)
		w.name(t, "1", api.Identity{Name: name})
		w.startMatch(t, api.StartMatchRequest{})
		w.slowBob(20 * time.Second)
		if v := w.endMatch(t).Verdict; len(v.Incidents) == 0 || v.Incidents[0].Player != name {
			t.Errorf("%+v", v)
		}
		isNaming := func(r matchlog.Record) bool { return r.Command != nil && r.Command.Identity.Name == name }
		if !slices.ContainsFunc(w.records(t), isNaming) {
			t.Error("the match log lacks the command")
		}
		w.with(func() {
			if sent := fmt.Sprint(w.requests); !strings.Contains(sent, "tell 1") || strings.Contains(sent, "quit") {
				t.Errorf("rcon was sent %s", sent)
			}
		})
	})
}

func TestARefereesWordComesBeforeTheConfigFiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.with(func() { w.extraRows = []rcon.Row{caster} })
		w.restartWithFile(t, oneServer+"[[player]]\nname = 'Zoot'\naddr = '192.0.2.12'\nspectator = true")
		w.wantNames(t, "p", "p", "Zoot")
		w.wantTarget(t, 70)

		w.name(t, "Zoot", api.Identity{Spectator: new(false)})
		time.Sleep(30 * time.Second)
		w.wantNames(t, "p", "p", "Zoot")
		w.wantTarget(t, 129)

		w.unname(t, "Zoot")
		time.Sleep(30 * time.Second)
		w.wantTarget(t, 70)
		_, err := w.agent.referee.Unname("", api.NameRequest{Player: "Zoot"})
		wantRefusal(t, err, "edit it and run `evenping reload`")

		writeFile(t, w.configPath, oneServer+"[[player]]\nname = 'Ann'\naddr = '192.0.2.10'\nteam = 'red'")
		if _, err := w.agent.Reload(""); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		w.wantNames(t, "Ann/red", "p", "caster")
	})
}

func TestANamedSpectatorHasNoSayInTheTarget(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addCaster(t)
		w.name(t, "caster", api.Identity{Spectator: new(true)})
		time.Sleep(30 * time.Second)
		w.wantTarget(t, 70)
	})
}

func TestGivenTeamsAreBalanced(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.reload(t, "policy", "teams")
		w.name(t, "0", api.Identity{Team: "red"})
		w.name(t, "1", api.Identity{Team: "Red"})
		time.Sleep(20 * time.Second)
		w.want(t, api.OK, 0)
		w.name(t, "1", api.Identity{Team: "blue"})
		time.Sleep(20 * time.Second)
		w.want(t, api.OK, 60*ms)
	})
}

func TestClientsWithOneNameAreToldApart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.addCaster(t)
		w.name(t, "caster", api.Identity{Name: "Zoot"})
		w.with(func() {
			w.extraRows[0].Addr = netip.AddrPortFrom(caster.Addr.Addr(), 1)
			w.extraRows = append(w.extraRows, rcon.Row{Slot: 4, Addr: netip.AddrPortFrom(caster.Addr.Addr(), 2)})
		})
		time.Sleep(5 * time.Second)
		w.wantNames(t, "p", "p", "Zoot #3", "Zoot #4")
		w.name(t, "4", api.Identity{Name: "Guest"})
		w.wantNames(t, "p", "p", "Zoot", "Guest")
	})
}

func TestABadNameChangesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for want, identity := range map[string]api.Identity{
			"give the player a name":    {},
			"the name is empty":         {Name: " "},
			"cannot be printed":         {Name: "a\x1b[2J"},
			"longer than 64 characters": {Name: "ann", Team: strings.Repeat("é", 65)},
			"is an address":             {Name: "192.0.2.10:40000"},
		} {
			_, err := w.agent.referee.Name("", api.NameRequest{Addr: ann, Identity: identity})
			wantRefusal(t, err, want)
		}
		if names := w.agent.referee.Names(); len(names) != 0 {
			t.Errorf("%v", names)
		}

		var err error
		for port := range uint16(256 + 1) {
			addr := netip.AddrPortFrom(ann.Addr(), port)
			_, err = w.agent.referee.Name("", api.NameRequest{Addr: addr, Identity: api.Identity{Name: "ann"}})
		}
		wantRefusal(t, err, "at most 256 names")
		_, err = w.agent.referee.Unname("", api.NameRequest{Player: "ann"})
		wantRefusal(t, err, "give the address")
	})
}
