package game

import (
	"strings"
	"testing"
)

func TestEachProgramLeadsToItsOwnGame(t *testing.T) {
	for _, g := range games {
		for _, pattern := range g.Programs {
			name := strings.ToUpper(strings.ReplaceAll(pattern, "*", ".x86_64"))
			if got, _ := OfProgram(name); got.Name != g.Name {
				t.Errorf("%s is taken for %q, want %s", name, got.Name, g.Name)
			}
		}
	}
	for _, client := range []string{"ioquake3", "darkplaces", "minetest", "DDNet", "sshd", ""} {
		if g, ok := OfProgram(client); ok {
			t.Errorf("%q is taken for a server of %s", client, g.Name)
		}
	}
}
