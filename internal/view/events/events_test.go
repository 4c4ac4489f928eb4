package events

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
)

// player is in slot 0.
func player(name, addr, reason string) api.Player {
	return api.Player{Name: name, Addr: netip.MustParseAddrPort(addr), Reason: reason}
}

func TestWhatCountsAsAChange(t *testing.T) {
	type players = []api.Player
	ann := player("ann", "192.0.2.1:0", "equalized")
	idle := player("ann", "192.0.2.1:0", "idle")
	for name, test := range map[string]struct {
		steps []api.Server
		want  []string
	}{
		"a new name and port": {
			[]api.Server{{Players: players{ann}}, {Players: players{player("anna", "192.0.2.1:7", "slowest")}}, {}},
			[]string{"anna left"},
		},
		"a slot that changes hands": {
			[]api.Server{{Players: players{ann}}, {Players: players{player("bob", "192.0.2.2:0", "measuring")}}},
			[]string{"ann left", "bob joined"},
		},
		"a connection that never plays": {[]api.Server{{}, {Players: players{idle}}, {}}, nil},
		"a connection that plays and rests": {
			[]api.Server{{}, {Players: players{ann}}, {Players: players{idle}}, {Players: players{ann}}, {}},
			[]string{"ann joined", "ann left"},
		},
		"a reloaded server": {
			[]api.Server{{Players: players{ann}, Target: 70}, {State: api.Starting}, {Players: players{ann}, Target: 70}},
			nil,
		},
		"a removed server": {[]api.Server{{Players: players{ann}}, {Name: "other"}}, []string{"ann left"}},
		"a target that creeps": {
			[]api.Server{{Target: 70}, {Target: 70.6}, {Target: 69.5}, {Target: 70.6}, {Target: 71.2}, {}},
			[]string{"the target is 71.2 ms", "there is no target"},
		},
		"controls at the same target": {
			[]api.Server{{Target: 70}, {Target: 70, Locked: true}, {Target: 70, Locked: true, Paused: true}, {Target: 70}},
			[]string{"the target is locked at 70.0 ms", "the delays are off", "the target is 70.0 ms"},
		},
	} {
		var hub Hub
		s, err := hub.Subscribe(api.Status{Servers: test.steps[:1]})
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range test.steps[1:] {
			hub.PublishChanges(func() api.Status { return api.Status{Servers: []api.Server{step}} })
		}
		var got []string
		for _, event := range s.take() {
			got = append(got, event.Text)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSubscriptionsAreLimitedAndCostNothingOnceClosed(t *testing.T) {
	var (
		hub  Hub
		open []*Subscription
	)
	for range maxSubscriptions {
		s, err := hub.Subscribe(api.Status{})
		if err != nil {
			t.Fatal(err)
		}
		open = append(open, s)
	}
	if _, err := hub.Subscribe(api.Status{}); err == nil {
		t.Error("there is no limit")
	}

	for _, s := range open {
		s.Close()
	}
	hub.PublishChanges(func() api.Status {
		t.Error("the status was gathered for nobody")
		return api.Status{}
	})
	if _, err := hub.Subscribe(api.Status{}); err != nil {
		t.Error(err)
	}
}
