// Package metrics shows the agent's status to Prometheus, without players' names or addresses.
package metrics

import (
	"net"
	"net/http"
	"time"

	"evenping/api"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

const (
	timeout = 10 * time.Second
	// The port has no password, and must not be a way to use up the agent's descriptors.
	maxConnections = 16
)

// Serve answers GET /metrics in the background until stop is called, which closes the listener.
func Serve(listener net.Listener, status func() api.Status) (stop func()) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector(status),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	// A compressor would take more memory than all the rest.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))

	server := &http.Server{Handler: mux, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 8 << 10}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }() // returns only when stopped
	return func() {
		_ = server.Close()
		_ = listener.Close() // the server may not have taken it yet, and a reload needs the port at once
	}
}
