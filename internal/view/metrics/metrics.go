// Package metrics shows the agent's status to Prometheus, without players' names or addresses.
package metrics

import (
	"net"
	"net/http"

	"evenping/api"
	"evenping/internal/connlimit"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"golang.org/x/sync/semaphore"
)

const (
	maxConnections = 128
	// A page is in memory until its client has read it.
	maxPagesInFlight = 16
)

// Serve answers GET /metrics and /healthz in the background until stop is called, which closes the listener.
func Serve(listener net.Listener, status func() api.Status, healthy func() bool) (stop func()) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !healthy() {
			http.Error(w, "the agent's cycle does not run", http.StatusServiceUnavailable)
		}
	})
	mux.Handle("GET /metrics", newPageHandler(status))
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	return connlimit.Serve(listener, maxConnections, mux)
}

// pageHandler gathers for one request at a time. That bounds the memory, and gives a client that reads
// its page the time to finish before it is the oldest of those in flight.
type pageHandler struct {
	registry  *prometheus.Registry
	gathering *semaphore.Weighted
	sending   connlimit.List
}

func newPageHandler(status func() api.Status) *pageHandler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector(status),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return &pageHandler{
		registry:  registry,
		gathering: semaphore.NewWeighted(1),
		sending:   connlimit.List{Limit: maxPagesInFlight},
	}
}

func (h *pageHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn := connlimit.ConnOf(r)
	defer h.sending.Remove(conn)

	gather := func() ([]*dto.MetricFamily, error) {
		if err := h.gathering.Acquire(r.Context(), 1); err != nil {
			return nil, err
		}
		defer h.gathering.Release(1)
		h.sending.Add(conn)
		return h.registry.Gather()
	}
	// A compressor would take more memory than all the rest.
	options := promhttp.HandlerOpts{DisableCompression: true}
	promhttp.HandlerFor(prometheus.GathererFunc(gather), options).ServeHTTP(w, r)
}
