package roster

import (
	"fmt"
	"testing"

	"evenping/internal/measure"
	"evenping/loader"
)

func TestEachFlowIsAPlayerWhoKeepsItsName(t *testing.T) {
	source := NewTraffic("tcp")
	for _, cycle := range []struct {
		what  string
		flows []loader.Flow
		want  string
	}{
		{"the first client", []loader.Flow{flow(7)}, "tcp-1:7:true "},
		{"a newcomer", []loader.Flow{flow(5), idleFlow(7)}, "tcp-2:5:true tcp-1:7:false "},
		{"one who left", []loader.Flow{flow(5)}, "tcp-2:5:true "},
		{"the same port again", []loader.Flow{flow(5), flow(7)}, "tcp-2:5:true tcp-3:7:true "},
		{"flows past a quota", []loader.Flow{flow(0), flow(5)}, "tcp-2:5:true "},
		{"two server addresses", []loader.Flow{idleFlow(5), flow(5)}, "tcp-2:5:true "},
	} {
		var got string
		for _, p := range source.Roster(measure.Traffic{Flows: cycle.flows}).Players {
			got += fmt.Sprintf("%s:%d:%t ", p.Name, p.Flow.Client.Port(), p.Flow.Active())
		}
		if got != cycle.want {
			t.Errorf("%s: got %q, want %q", cycle.what, got, cycle.want)
		}
	}
}

func TestAServerHasAtMostMaxPlayers(t *testing.T) {
	var flows []loader.Flow
	for port := range uint16(loader.MaxPlayers + 10) {
		flows = append(flows, flow(port+1))
	}
	players := NewTraffic("tcp").Roster(measure.Traffic{Flows: flows}).Players
	if len(players) != loader.MaxPlayers {
		t.Errorf("%d players", len(players))
	}
}
