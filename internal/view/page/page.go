// Package page serves the read-only page for players and casters.
//
// The status is read once a second, however many viewers there are. They poll for what was made of it,
// and share no lock with the agent's cycle.
package page

import (
	"context"
	"embed"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"evenping/api"
	"evenping/internal/connlimit"
)

const maxConnections = 512

// Even a name that reached the page as markup could run no script and load nothing.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

//go:embed assets
var assets embed.FS

// Site is the page, with the last minutes of every server.
type Site struct {
	latest atomic.Pointer[snapshot]
}

// New returns a site that has no servers yet.
func New() *Site {
	s := new(Site)
	s.latest.Store(new(snapshot).next(api.Status{}))
	return s
}

// Serve samples the status and answers viewers in the background, until stop is called. That closes the listener.
func (s *Site) Serve(listener net.Listener, status func() api.Status) (stop func()) {
	s.Sample(status())
	ctx, stopSampling := context.WithCancel(context.Background())
	go s.keepSampling(ctx, status)
	budget := newBudget()
	stopServing := connlimit.Serve(budget.limitListener(listener), maxConnections, budget.limitHandler(s.handler()))
	return func() {
		stopSampling()
		stopServing()
	}
}

// Sample adds a second to the charts. It must not be called while the site is served.
func (s *Site) Sample(status api.Status) {
	s.latest.Store(s.latest.Load().next(status))
}

func (s *Site) keepSampling(ctx context.Context, status func() api.Status) {
	// Between two cycles, so that none is sampled twice or has to wait for the status.
	time.Sleep(time.Second / 2)
	tick := time.Tick(time.Second)
	for ctx.Err() == nil {
		s.Sample(status())
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

func (s *Site) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", asset("page.html", "text/html"))
	mux.Handle("GET /overlay", asset("overlay.html", "text/html"))
	mux.Handle("GET /page.css", asset("page.css", "text/css"))
	for _, name := range []string{"page.js", "bars.js", "chart.js", "overlay.js"} {
		mux.Handle("GET /"+name, asset(name, "text/javascript"))
	}
	mux.HandleFunc("GET /servers", func(w http.ResponseWriter, _ *http.Request) {
		send(w, "application/json", s.latest.Load().list())
	})
	mux.HandleFunc("GET /server", s.sendServer)
	return mux
}

// sendServer takes the server's name, and "history" for all of the chart instead of its newest points.
func (s *Site) sendServer(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	server := s.latest.Load().find(query.Get("name"))
	switch {
	case server == nil:
		http.NotFound(w, r)
	case query.Has("history"):
		send(w, "application/json", server.whole())
	default:
		send(w, "application/json", server.recent())
	}
}

func asset(name, mediaType string) http.HandlerFunc {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // the binary was built without it
	}
	return func(w http.ResponseWriter, _ *http.Request) { send(w, mediaType, content) }
}

func send(w http.ResponseWriter, mediaType string, content []byte) {
	header := w.Header()
	header.Set("Content-Type", mediaType+"; charset=utf-8")
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	_, _ = w.Write(content) // a viewer who left needs no answer
}
