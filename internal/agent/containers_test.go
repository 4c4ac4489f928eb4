package agent

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/api"
)

const containerPassword = "tenants-secret"

func duelContainer() api.Container {
	return api.Container{
		ID: "1", Name: "duel", Labels: map[string]string{"evenping.game": "quake3e"}, Password: containerPassword,
		Addrs: []netip.Addr{netip.MustParseAddr("172.17.0.2")},
		Ports: []api.ContainerPort{{Protocol: "udp", Port: 27960, HostPort: 27961}},
	}
}

func (w *world) feed(t *testing.T, containers ...api.Container) []api.RefusedContainer {
	t.Helper()
	accepted, err := w.agent.FeedContainers(api.ContainerList{Containers: containers})
	if err != nil {
		t.Fatal(err)
	}
	return accepted.Refused
}

func (w *world) writeFeedConfig(t *testing.T, more string) {
	t.Helper()
	if err := os.WriteFile(w.configPath, []byte("[discovery.feed]\n"+more), 0o600); err != nil {
		t.Fatal(err)
	}
}

// inContainer is inWorld, with the server in a container.
func inContainer(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.configPath = filepath.Join(t.TempDir(), "evenping.toml")
		w.writeFeedConfig(t, "")
		w.start(t)
		w.feed(t, duelContainer())
		time.Sleep(20*time.Second + 500*ms)
		w.want(t, api.OK, 60*ms)
		test(t, w)
	})
}

func TestAFeedNeedsItsTable(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		_, err := w.agent.FeedContainers(api.ContainerList{Containers: []api.Container{duelContainer()}})
		if !errors.As(err, new(api.BadRequest)) || len(w.agent.Status().Servers) != 1 {
			t.Error(err)
		}
	})
}

func TestABadContainerStopsOnlyItselfAndIsLoggedOnce(t *testing.T) {
	inContainer(t, func(t *testing.T, w *world) {
		bad := api.Container{ID: "2", Name: "bad", Labels: map[string]string{"evenping.game": "quake9"}}
		w.feed(t, bad, duelContainer())
		refused := w.feed(t, bad, duelContainer(), api.Container{ID: "3", Pending: true})
		w.wantSteady(t, 5*time.Second)
		if len(refused) != 1 || refused[0] != w.agent.Status().RefusedContainers[0] {
			t.Error(refused)
		}
		if log := w.logged(); strings.Count(log, "quake9") != 1 || strings.Contains(log, containerPassword) {
			t.Error(log)
		}
	})
}

func TestAContainerKeepsItsDelaysAndItsLockThroughARestartWithoutItsFeed(t *testing.T) {
	inContainer(t, func(t *testing.T, w *world) {
		if _, err := w.agent.referee.Control("", api.MatchRequest{Action: api.Lock}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Minute)
		w.stop()
		w.start(t)
		w.wantSteady(t, time.Minute)
		if status := w.agent.Status(); !status.Servers[0].Locked || len(status.DiscoveryErrors) != 1 {
			t.Errorf("%+v", status)
		}
		w.feed(t, duelContainer())
		if problems := w.agent.Status().DiscoveryErrors; len(problems) > 0 {
			t.Error(problems)
		}
	})
}

func TestAfterALongBreakNoSavedContainerIsPolled(t *testing.T) {
	inContainer(t, func(t *testing.T, w *world) {
		w.stop()
		time.Sleep(2 * time.Minute)
		w.start(t)
		if servers := w.agent.Status().Servers; len(servers) > 0 {
			t.Error(servers)
		}
	})
}

func TestAReloadGivesContainersTheNewLimits(t *testing.T) {
	inContainer(t, func(t *testing.T, w *world) {
		w.writeFeedConfig(t, "[defaults]\nmax_added = 25")
		if _, err := w.agent.Reload(""); err != nil {
			t.Fatal(err)
		}
		time.Sleep(30 * time.Second)
		w.want(t, api.OK, 25*ms)
	})
}

func TestAListThatTheKernelRefusesChangesNothingAndIsTakenLater(t *testing.T) {
	inContainer(t, func(t *testing.T, w *world) {
		w.with(func() { w.gamesErr = errors.New("no room") })
		_, err := w.agent.FeedContainers(api.ContainerList{})
		if status := w.agent.Status(); err == nil || len(status.Servers) != 1 || len(status.DiscoveryErrors) != 1 {
			t.Errorf("%v: %+v", err, status)
		}
		w.with(func() { w.gamesErr = nil })
		w.feed(t)
		if status := w.agent.Status(); len(status.Servers)+len(status.DiscoveryErrors) > 0 {
			t.Errorf("%+v", status)
		}
	})
}
