package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"evenping/api"
	"evenping/internal/agent/state"
	"evenping/internal/config"
	"evenping/internal/roster"
	"evenping/test/standin"
)

func server(t *testing.T, game, addr, password string) config.Server {
	t.Helper()
	file := filepath.Join(t.TempDir(), "pass")
	if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.FromFlags(map[string]any{"game": game, "rcon": addr, "password_file": file})
	if err != nil {
		t.Fatal(err)
	}
	return c.Servers[0]
}

func TestEachTroubleWithRconHasItsOwnFix(t *testing.T) {
	for name, c := range map[string]struct {
		engine, theirs, game string
		level                Level
		want                 string
	}{
		"all is well":    {"ioquake3", "secret", "quake3", OK, "with 3 clients"},
		"wrong password": {"ioquake3", "other", "quake3", Fail, "put the server's rcon password"},
		"no password":    {"ioquake3", "", "quake3", Fail, "set an rcon password on the server"},
		"silence":        {"xash3d", "other", "quake3", Fail, "no firewall"},
		"wrong game":     {"xash3d", "secret", "quake3", Fail, `game is "quake3"`},
		"a risk of bans": {"tf2", "other", "source", Fail, "earn a ban"},
		"sv_minping":     {"mvdsv", "secret", "quakeworld", Warn, "sv_minping"},
		"a new Yamagi":   {"yamagi", "secret", "quake2", Warn, "from the traffic"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, addr := standin.Start(t, standin.Named(c.engine), c.theirs)
			s.SetPlayers(standin.Players(3)...)
			s.Set("sv_minping", "25")
			s.Set("version", "8.71pre")
			findings := checkServer(t.Context(), server(t, c.game, addr, "secret"), api.Server{}, roster.NewRefusals(nil))
			got := findings[len(findings)-1]
			if got.Level != c.level || !strings.Contains(got.Text+got.Fix, c.want) || strings.Contains(got.Text, "secret") {
				t.Errorf("%+v", findings)
			}
			if s.Record().BadLogins > 1 && c.game == "source" {
				t.Errorf("%+v", s.Record())
			}
		})
	}
}

func TestALoginThatWasRefusedIsNotRepeatedWhereThatBans(t *testing.T) {
	engine, addr := standin.Start(t, standin.Named("hlds"), "other")
	s := server(t, "goldsrc", addr, "secret")
	setup := Setup{
		Config: config.Config{Servers: []config.Server{s}},
		Agent:  api.Client{Socket: filepath.Join(t.TempDir(), "s")},
	}
	status := api.Status{Servers: []api.Server{{Name: s.Name, State: api.Refused, Error: "no"}}}
	byAgent := checkServers(t.Context(), setup, status)

	saved := state.State{Refusals: map[string]roster.Refusal{s.Rcon: {Login: s.LoginID("secret"), Error: "no"}}}
	if err := saved.Save(state.Path(setup.Agent.Socket)); err != nil {
		t.Fatal(err)
	}
	byFile := checkServers(t.Context(), setup, api.Status{})
	if byAgent[0].Level != Fail || byFile[0].Level != Fail || engine.Record().Logins > 0 {
		t.Errorf("%+v and %+v, after %+v", byAgent, byFile, engine.Record())
	}
}

func TestAPasswordThatOthersCanReadOrChangeIsNoticed(t *testing.T) {
	path := server(t, "quake3", "127.0.0.1", "secret").PasswordFile
	for mode, open := range map[os.FileMode]bool{0o600: false, 0o640: false, 0o644: true, 0o660: true} {
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
		got := checkPasswordFile(path)
		if strings.Contains(got.Text, "others can read") != open || open && !strings.Contains(got.Fix, "chmod 600") {
			t.Errorf("%v: %+v", mode, got)
		}
	}
}

// Vendors add new features to old kernels, as Red Hat has to 5.14.
func TestAKernelIsNotJudgedByItsVersionNumber(t *testing.T) {
	old := checkKernel("5.14.0-427.el9.x86_64", false)
	recent := checkKernel("6.12.0", false)
	if !slices.EqualFunc(old, recent, func(a, b Finding) bool { return a.Level == b.Level && a.Subject == b.Subject }) {
		t.Errorf("got %+v for one number, and %+v for another", old, recent)
	}
}
