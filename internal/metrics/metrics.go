// Package metrics shows the agent's status to Prometheus, without players' names or addresses.
package metrics

import (
	"context"
	"net"
	"net/http"
	"time"

	"evenping/api"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"golang.org/x/sync/semaphore"
)

const timeout = 10 * time.Second

// Serve answers GET /metrics in the background until stop is called, which closes the listener.
func Serve(listener net.Listener, status func() api.Status) (stop func()) {
	handler := newPageHandler(status)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", handler)
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))

	server := &http.Server{
		Handler:        mux,
		ReadTimeout:    timeout,
		WriteTimeout:   timeout,
		MaxHeaderBytes: 8 << 10,
		ConnContext:    func(_ context.Context, conn net.Conn) context.Context { return conn.(*connection).ctx },
	}
	go func() { _ = server.Serve(listingListener{listener, &handler.open}) }() // returns only when stopped
	return func() {
		_ = server.Close()
		_ = listener.Close() // the server may not have taken it yet, and a reload needs the port at once
	}
}

// pageHandler gathers for one request at a time. That bounds the memory, and gives a client that reads
// its page the time to finish before it is the oldest of those in flight.
type pageHandler struct {
	registry  *prometheus.Registry
	gathering *semaphore.Weighted
	open      connectionList
	sending   connectionList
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
		open:      connectionList{limit: maxConnections},
		sending:   connectionList{limit: maxPagesInFlight},
	}
}

func (h *pageHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connectionKey{}).(*connection)
	h.open.add(conn) // Prometheus keeps its connection, which must not be the oldest while it is in use
	defer h.sending.remove(conn)

	gather := func() ([]*dto.MetricFamily, error) {
		if err := h.gathering.Acquire(r.Context(), 1); err != nil {
			return nil, err
		}
		defer h.gathering.Release(1)
		h.sending.add(conn)
		return h.registry.Gather()
	}
	// A compressor would take more memory than all the rest.
	options := promhttp.HandlerOpts{DisableCompression: true}
	promhttp.HandlerFor(prometheus.GathererFunc(gather), options).ServeHTTP(w, r)
}
