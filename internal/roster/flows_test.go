package roster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/loader"
)

var home = netip.MustParseAddrPort("192.0.2.10:0")

func flow(port uint16) loader.Flow {
	return loader.Flow{Client: netip.AddrPortFrom(home.Addr(), port)}
}

func idleFlow(port uint16) loader.Flow {
	return loader.Flow{Client: flow(port).Client, Idle: 3 * time.Second}
}

// describe gives each player's port, with "?" for a guess and "s" for a spectator.
func describe(players []Player) string {
	var words []string
	for _, p := range players {
		word := fmt.Sprint(p.Flow.Client.Port())
		if p.Guessed {
			word += "?"
		}
		if p.Spectator {
			word += "s"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestPlayersAtOneAddressAreMatchedToFlows(t *testing.T) {
	type (
		flows = []loader.Flow
		cycle struct {
			players []Player
			flows   flows
		}
	)
	named := func(port, qport uint16) loader.Flow {
		return loader.Flow{Client: flow(port).Client, Identity: qport, Identified: true}
	}
	var (
		one        = []Player{{Slot: 0, Addr: home}}
		two        = []Player{one[0], {Slot: 1, Addr: home}}
		oneWatches = []Player{one[0], {Slot: 1, Addr: home, Role: Role{Spectator: true}}}
		withQports = []Player{{Addr: home, qport: 5, hasQport: true}, {Slot: 1, Addr: home, qport: 6, hasQport: true}}
		withPorts  = []Player{{Addr: flow(9).Client}, {Slot: 1, Addr: flow(7).Client}}
		neighbour  = loader.Flow{Client: netip.MustParseAddrPort("192.0.2.11:5")}

		first = cycle{one, flows{flow(9)}}
		both  = cycle{two, flows{flow(7), flow(9)}}
	)
	for name, c := range map[string]struct {
		cycles []cycle
		want   string
	}{
		"by port":             {[]cycle{{withPorts, both.flows}}, "9 7"},
		"by qport":            {[]cycle{{withQports, flows{named(7, 6), named(9, 5)}}}, "9 7"},
		"by order of arrival": {[]cycle{first, both}, "9 7"},
		"together, a guess":   {[]cycle{both, both}, "7? 9?"},
		"the last one left":   {[]cycle{both, {one, flows{idleFlow(7), flow(9)}}}, "9"},
		"a rebinding":         {[]cycle{first, both, {two, flows{flow(3), flow(7), idleFlow(9)}}}, "3 7"},
		"a map change": {
			[]cycle{first, both, {two, flows{idleFlow(7), idleFlow(9)}}, {two, flows{flow(7), idleFlow(9)}}}, "9 7",
		},
		"no flow":           {[]cycle{{one, nil}}, "0"},
		"another's flow":    {[]cycle{{one, flows{neighbour}}}, "0"},
		"a known spectator": {[]cycle{first, {oneWatches, both.flows}}, "9 7s"},
		"either may watch":  {[]cycle{{oneWatches, both.flows}}, "7? 9?"},
	} {
		var m matcher
		var players []Player
		for _, cycle := range c.cycles {
			players = slices.Clone(cycle.players)
			countSharing(players)
			m.match(players, cycle.flows)
		}
		if got := describe(players); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
