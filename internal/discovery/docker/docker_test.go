package docker

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"evenping/api"
)

const labelled = `"Labels":{"evenping.game":"quake3","evenping.password_env":"RCON","other":"x"},"Env":["RCON=a=b"]`

// engine answers as Docker does. `make test-docker` has the real one.
type engine struct {
	socket  string
	events  chan string
	reports chan string

	mu sync.Mutex
	// configs has each running container's Config, by its name.
	configs map[string]string
}

func (e *engine) serve(t *testing.T) (stop func()) {
	mux := http.NewServeMux()
	mux.HandleFunc("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.41") })
	mux.HandleFunc("/v1.41/containers/json", e.list)
	mux.HandleFunc("/v1.41/containers/{id}/json", e.inspect)
	mux.HandleFunc("/v1.41/events", e.stream)
	listener, err := net.Listen("unix", e.socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return func() { server.Close() }
}

func (e *engine) list(w http.ResponseWriter, _ *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var items []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(e.configs))) {
		items = append(items, fmt.Sprintf(`{"Id":%q,"Names":["/%[1]s"],%s}`, name, e.configs[name]))
	}
	fmt.Fprintf(w, "[%s]", strings.Join(items, ","))
}

func (e *engine) inspect(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	name := r.PathValue("id")
	config, running := e.configs[name]
	if !running {
		http.Error(w, `{"message":"no such container"}`, http.StatusNotFound)
		return
	}
	fmt.Fprintf(w, `{"Id":%q,"Name":"/%[1]s","State":{"Running":true},"Config":{%s},"HostConfig":{},"NetworkSettings":{
		"Networks":{"bridge":{"IPAddress":"172.17.0.2","GlobalIPv6Address":""}},
		"Ports":{"22/tcp":null,"27960/udp":[{"HostIp":"0.0.0.0","HostPort":"49153"},{"HostIp":"::","HostPort":"49154"}]}}}`,
		name, config)
}

func (e *engine) stream(w http.ResponseWriter, r *http.Request) {
	for {
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case name := <-e.events:
			fmt.Fprintf(w, `{"Type":"container","Actor":{"ID":%q}}`+"\n", name)
		}
	}
}

// set starts a container, or with no config ends it.
func (e *engine) set(name, config string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.configs[name] = config
	if config == "" {
		delete(e.configs, name)
	}
}

// watched returns an engine that has the containers, and is being watched.
func watched(t *testing.T, configs map[string]string) (e *engine, stop func()) {
	e = &engine{
		socket: filepath.Join(t.TempDir(), "s"), configs: configs,
		events: make(chan string), reports: make(chan string, 100),
	}
	stop = e.serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		Watch(ctx, e.socket, func(containers []api.Container, err error) { e.reports <- summary(containers, err) })
	})
	t.Cleanup(func() {
		cancel()
		watching.Wait()
	})
	return e, stop
}

func summary(containers []api.Container, err error) string {
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, c := range containers {
		fmt.Fprintf(&text, "%s %v %q %v %v %.30q\n", c.Name, c.Labels, c.Password, c.Addrs, c.Ports, c.Error)
	}
	return text.String()
}

func (e *engine) nextReport(t *testing.T) string {
	t.Helper()
	select {
	case report := <-e.reports:
		return report
	case <-time.After(30 * time.Second):
		t.Fatal("no report")
		return ""
	}
}

func (e *engine) wantReport(t *testing.T, want string) {
	t.Helper()
	if got := e.nextReport(t); got != want {
		t.Fatalf("got\n%swant\n%s", got, want)
	}
}

const (
	itsNetwork = " [172.17.0.2] [{udp 27960 0.0.0.0 49153}] "
	described  = ` map[evenping.game:quake3] "a=b"` + itsNetwork + `""` + "\n"
)

func TestContainersAreFollowedFromStartToEndAndThroughAnOutage(t *testing.T) {
	e, stop := watched(t, map[string]string{"a": labelled, "database": `"Labels":{}`})
	e.wantReport(t, "a"+described)

	e.set("b", labelled)
	e.events <- "b"
	e.wantReport(t, "a"+described+"b"+described)
	e.set("a", "")
	e.events <- "a"
	e.wantReport(t, "b"+described)

	stop()
	if report := e.nextReport(t); !strings.Contains(report, "asking the container engine") {
		t.Fatal(report)
	}
	e.set("b", "")
	e.set("c", labelled)
	e.serve(t)
	e.wantReport(t, "c"+described)
}

func TestWhatIsMadeOfAContainer(t *testing.T) {
	const panel = `"Labels":{"ContainerType":"server_process"},"Env":["SERVER_PORT=27961","EVENPING_MAX_PING=90",`
	for name, c := range map[string]struct{ config, want string }{
		"a variable that is missing": {
			`"Labels":{"evenping.password_env":"RCON"}`,
			`a map[] ""` + itsNetwork + `"evenping.password_env: the con"` + "\n",
		},
		"Pterodactyl": {
			panel + `"EVENPING_GAME=quake3","EVENPING_NAME="]`,
			`a map[evenping.game:quake3 evenping.game_port:27961 evenping.max_ping:90] ""` + itsNetwork + `""` + "\n",
		},
		"Pterodactyl, with the game left blank": {panel + `"EVENPING_GAME="]`, ""},
		"variables without Pterodactyl":         {`"Env":["EVENPING_GAME=quake3"]`, ""},
		"an image that the client cannot read": {
			labelled + `,"ExposedPorts":{"no port":{}}`,
			`a map[] "" [] [] "the engine does not describe i"` + "\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, _ := watched(t, map[string]string{"a": c.config, "b": labelled})
			e.wantReport(t, c.want+"b"+described)
		})
	}
}
