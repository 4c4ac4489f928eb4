package config

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARegularIsFoundByAnyOfTheirAddressesOnEveryServer(t *testing.T) {
	c := mustLoad(t, `
[[player]]
name = "Rapha"
addr = ["198.51.100.10", "2001:db8:10::/48", "2001:db8:10::1"]
team = "red"
[[server]]
game = "tcp"
game_port = 1
[[player]]
name = "=Zoë\u00A0<b>"
team = "RED"
addr = "192.0.2.77/24"
spectator = true
[[server]]
game = "udp"
game_port = 1
`)
	for addr, want := range map[string]string{
		"198.51.100.10":    "Rapha red false",
		"2001:db8:10:5::7": "Rapha red false",
		"192.0.2.0":        "=Zoë <b> red true",
		"192.0.2.255":      "=Zoë <b> red true",
		"192.0.3.0":        "  false",
		"198.51.100.11":    "  false",
		"2001:db8:11::":    "  false",
	} {
		for _, s := range c.Servers {
			p := s.Players.At(netip.MustParseAddr(addr))
			if got := fmt.Sprint(p.Name, " ", p.Team, " ", p.Spectator); got != want {
				t.Errorf("%s on %s: got %q, want %q", addr, s.Name, got, want)
			}
		}
	}
}

func TestAMistakeInARegularNamesItsLine(t *testing.T) {
	const ann = "[[player]]\nname = 'ann'\n"
	const bob = "[[player]]\nname = 'bob'\n"
	for _, test := range []struct{ text, want string }{
		{ann, ":1: addr: is missing"},
		{ann + "addr = []", ":3: addr: is missing"},
		{ann + "adr = '192.0.2.1'", ":3: adr: unknown key; did you mean addr?"},
		{ann + "addr = '192.0.2.1:5'", `:3: addr: "192.0.2.1:5" is not an address or a network`},
		{ann + "addr = '192.0.2.1'\n" + bob + "addr = '192.0.2.0/24'", `:6: addr: "ann" has 192.0.2.1/32 already`},
		{ann + "addr = '192.0.2.0/24'\n" + bob + "addr = '192.0.2.9'", `:6: addr: "ann" has 192.0.2.0/24 already`},
		{"[[player]]\naddr = '192.0.2.1'", ":1: name: is missing"},
		{"[[player]]\naddr = '192.0.2.1'\nname = \"a\\u202Eb\"", `:3: name: "a\u202eb" has a character that cannot`},
		{"[[player]]\naddr = '192.0.2.1'\nname = '192.0.2.1'", `:3: name: "192.0.2.1" is an address`},
		{"[player]\nname = 'ann'", ":1: player: must be written [[player]]"},
		{"spectator = true", ":1: spectator: unknown key here; it belongs under a [[player]]"},
	} {
		path := filepath.Join(t.TempDir(), "e.toml")
		if err := os.WriteFile(path, []byte(test.text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		if got := fmt.Sprint(err); !strings.Contains(got, test.want) || strings.Contains(got, "\n") {
			t.Errorf("%q: got %v, want %s", test.text, err, test.want)
		}
	}
}
