package agent

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"
	"time"

	"evenping/api"
	"evenping/loader"
)

// inDuelMatch has a match on duel, and none on public. Ann and bob play on both.
func inDuelMatch(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, twoServers)
		w.startMatch(t, api.StartMatchRequest{Server: "duel"})
		test(t, w)
	})
}

// ruled lists the servers with an exemption, and those with a name.
func (w *world) ruled() string {
	var exempt, named []string
	for _, s := range w.agent.Status().Servers {
		if len(s.Exemptions) > 0 {
			exempt = append(exempt, s.Name)
		}
	}
	for _, c := range w.agent.referee.Names() {
		named = append(named, c.Server)
	}
	return fmt.Sprint(exempt, named)
}

// rule exempts and names ann by her address, or takes both back.
func (w *world) rule(server string, back bool) (exemptErr, nameErr error) {
	r := w.agent.referee
	exempt := api.ExemptRequest{Server: server, Addr: ann}
	name := api.NameRequest{Server: server, Addr: ann, Identity: api.Identity{Name: "Ann"}}
	if back {
		_, exemptErr = r.Unexempt("", exempt)
		_, nameErr = r.Unname("", name)
		return exemptErr, nameErr
	}
	_, exemptErr = r.Exempt("", exempt)
	_, nameErr = r.Name("", name)
	return exemptErr, nameErr
}

func TestAnAddressWithoutAServerChangesNoRunningMatch(t *testing.T) {
	inDuelMatch(t, func(t *testing.T, w *world) {
		for i, step := range []struct {
			server        string
			back, refused bool
			want          string
		}{
			{want: "[public] [public]"},
			{server: "duel", want: "[public duel] [public duel]"},
			{back: true, want: "[duel] [duel]"},
			{back: true, refused: true, want: "[duel] [duel]"},
			{server: "duel", back: true, want: "[] []"},
		} {
			exemptErr, nameErr := w.rule(step.server, step.back)
			for _, err := range []error{exemptErr, nameErr} {
				if step.refused {
					wantRefusal(t, err, "matches are running on duel: to change one, name it with --server")
				} else if err != nil {
					t.Fatalf("step %d: %v", i, err)
				}
			}
			if got := w.ruled(); got != step.want {
				t.Fatalf("step %d: exemptions and names are on %s, want %s", i, got, step.want)
			}
		}
	})
}

func TestAnAddressThatPlaysOnlyInAMatchNeedsItsServer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.restartWithFile(t, twoServers+"[[server]]\nname = 'empty'\ngame = 'quake3e'\nroster = 'push'\ngame_port = 27962")
		w.startMatch(t, api.StartMatchRequest{Server: "duel"})
		w.startMatch(t, api.StartMatchRequest{Server: "public"})
		exemptErr, nameErr := w.rule("", false)
		wantRefusal(t, exemptErr, "matches are running on duel, public")
		wantRefusal(t, nameErr, "matches are running on duel, public")
	})
}

func TestTheOnlyServerNeedsNoNameDuringItsMatch(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.startMatch(t, api.StartMatchRequest{})
		w.setLag(t, api.LagRequest{Addr: ann, Scope: onDuel, Delay: 100})
		exemptErr, nameErr := w.rule("", false)
		cleared, err := w.agent.referee.ClearLags("", api.LagRequest{})
		if got := w.ruled(); got != "[duel] [duel]" || len(cleared) != 1 {
			t.Errorf("got %s and cleared %v: %v, %v, %v", got, cleared, exemptErr, nameErr, err)
		}
	})
}

func TestClearingLagsWithoutAScopeKeepsThoseOfARunningMatch(t *testing.T) {
	stranger := netip.MustParseAddrPort("192.0.2.99:5000")
	for flag, scope := range map[string]api.Scope{
		"--server duel": onDuel, "--port 27960": {Port: 27960}, "--all-traffic": {AllTraffic: true},
	} {
		inDuelMatch(t, func(t *testing.T, w *world) {
			w.setLag(t, api.LagRequest{Addr: ann, Scope: scope, Delay: 100})
			w.setLag(t, api.LagRequest{Addr: ann, Scope: api.Scope{Server: "public"}, Delay: 20})
			w.setLag(t, api.LagRequest{Addr: stranger, Delay: 30})
			wantLags := func(want ...time.Duration) {
				t.Helper()
				var lags map[loader.Lag]time.Duration
				w.with(func() { lags = w.lags })
				if got := slices.Collect(maps.Values(lags)); !slices.Equal(got, want) {
					t.Fatalf("%s: the kernel has the lags %v, want %v", flag, got, want)
				}
			}

			_, _ = w.agent.referee.ClearLags("", api.LagRequest{})
			wantLags(100 * ms)
			_, err := w.agent.referee.ClearLags("", api.LagRequest{Addr: ann})
			wantRefusal(t, err, "part of the match on duel: to clear it, add "+flag)
			_, _ = w.agent.referee.ClearLags("", api.LagRequest{Addr: ann, Scope: scope})
			wantLags()
		})
	}
}
