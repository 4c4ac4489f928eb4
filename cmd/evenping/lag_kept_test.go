package main

import (
	"net/netip"
	"strings"
	"testing"

	"evenping/api"
)

func TestLagClearTellsOfTheLagsThatItHasKept(t *testing.T) {
	left := []api.Lag{{Addr: netip.MustParseAddrPort("192.0.2.10:5000"), Scope: api.Scope{Server: "duel"}}}
	const kept = "Kept 192.0.2.10:5000 (from server duel): it is part of a running match\n"
	for player, want := range map[string]string{
		"": kept, "192.0.2.10": kept, "192.0.2.10:5000": kept, "192.0.2.10:5001": "", "192.0.2.11": "",
	} {
		client, _, _ := parsePlayer(player)
		var out strings.Builder
		printKeptLags(&out, left, client)
		if out.String() != want {
			t.Errorf("%q: got %q", player, out.String())
		}
	}
}
