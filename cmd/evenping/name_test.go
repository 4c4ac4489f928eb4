package main

import (
	"encoding/json"
	"net"
	"net/netip"
	"path/filepath"
	"testing"

	"evenping/api"
	"evenping/internal/control"
	"evenping/internal/referee"
)

// namingAgent gives each name to the same client.
type namingAgent struct {
	control.Agent

	requests chan api.NameRequest
}

func (a namingAgent) Name(_ referee.Caller, request api.NameRequest) ([]api.NamedClient, error) {
	a.requests <- request
	addr := netip.MustParseAddrPort("192.0.2.1:0")
	return []api.NamedClient{{Server: "duel", Addr: addr, Identity: request.Identity}}, nil
}

func TestNameSendsOnlyWhatWasGiven(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	agent := namingAgent{requests: make(chan api.NameRequest, 1)}
	t.Cleanup(control.Serve(listener, agent))

	for _, test := range []struct{ args, request, row string }{
		{"player-2 Rapha --team red", `{"player":"player-2","name":"Rapha","team":"red"}`, "Rapha red -"},
		{"192.0.2.1 --spectator", `{"addr":"192.0.2.1:0","spectator":true}`, "- - spectator"},
		{"3 --spectator=false --server duel", `{"server":"duel","player":"3","spectator":false}`, "- - player"},
	} {
		got := evenping(t.Context(), "name "+test.args+" --socket "+socket)
		if oneLine(got.stdout) != "SERVER ADDRESS NAME TEAM ROLE duel 192.0.2.1 "+test.row {
			t.Fatalf("%s: %+v", test.args, got)
		}
		if sent, err := json.Marshal(<-agent.requests); string(sent) != test.request {
			t.Errorf("%s: sent %s, %v", test.args, sent, err)
		}
	}
	if got := evenping(t.Context(), "name --team red --socket "+socket); got.code != 2 {
		t.Errorf("without a player: %+v", got)
	}
}
