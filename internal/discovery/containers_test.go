package discovery

import (
	"strings"
	"testing"

	"evenping/api"
)

func container(id, name string, port uint16) api.Container {
	return api.Container{
		ID: id, Name: name, Labels: map[string]string{"evenping.game": "quake3"},
		Ports: []api.ContainerPort{{Protocol: "udp", Port: 27960, HostPort: port}},
	}
}

// host takes its sources' lists as the agent does.
type host struct {
	t          *testing.T
	containers Containers
}

// want gives a source's list, and expects the servers and then the refused containers, as in "a b; c".
func (h *host) want(origin Origin, want string, listed ...api.Container) List {
	h.t.Helper()
	updated, _ := h.containers.Replace(origin, listed)
	var list List
	list, h.containers = updated.Admit(List{})
	var servers, refused []string
	for _, s := range list.Servers {
		servers = append(servers, s.Name)
	}
	for _, r := range list.Refused {
		refused = append(refused, r.Name)
	}
	if got := strings.Join(servers, " ") + "; " + strings.Join(refused, " "); got != want {
		h.t.Fatalf("got %q, want %q: %v", got, want, list.Refused)
	}
	return list
}

func TestASourceReplacesOnlyItsOwnContainers(t *testing.T) {
	h := host{t: t}
	h.want(FromDocker, "a; ", container("1", "a", 1))
	h.want(FromFeed, "a b; ", container("1", "b", 2))
	if _, changed := h.containers.Replace(FromFeed, []api.Container{container("1", "b", 2)}); changed {
		t.Error("the same list counts as a change")
	}
	h.want(FromDocker, "b; ")
}

func TestARunningServerIsNeverDisplaced(t *testing.T) {
	h := host{t: t}
	portless := container("1", "older", 1)
	portless.Ports = nil
	running := container("2", "running", 1)
	h.want(FromDocker, "running; older", portless, running)
	h.want(FromDocker, "running; older", container("1", "older", 1), running)
	h.want(FromDocker, "older; ", container("1", "older", 1))
}

func TestAContainerThatCannotBeReadStaysAsItWas(t *testing.T) {
	h := host{t: t}
	pending := api.Container{ID: "1", Name: "a", Pending: true}
	h.want(FromFeed, "; ", pending)
	pending.Error = "forbidden"
	h.want(FromFeed, "; a", pending)
	h.want(FromFeed, "a; ", container("1", "a", 1))
	h.want(FromFeed, "a; ", pending)
	h.want(FromFeed, "; a", api.Container{ID: "1", Name: "a", Error: "no such Secret"})
}

func TestARefusalIsOneShortLineOfPlainText(t *testing.T) {
	h := host{t: t}
	long := container("1", "long", 1)
	long.Labels["evenping.exempt"] = strings.Repeat("x", 1<<20)
	hostile := api.Container{ID: "2", Name: "\x1b[2J", Error: "one\ntwo\u202e"}
	refused := h.want(FromFeed, "; long ?[2J", long, hostile).Refused
	if !strings.Contains(refused[0].Error, "the limit is 16384") || refused[1].Error != "one; two?" {
		t.Error(refused)
	}
}
