package page

import (
	"context"
	"net"
	"net/http"
	"slices"

	"golang.org/x/time/rate"
)

// Viewers share the game's uplink and its CPUs. Past these rates, all of them together, they have to wait.
const (
	bytesPerSecond       = 2 << 20
	requestsPerSecond    = 1000
	connectionsPerSecond = 1000

	// An answer goes out in pieces, so that a large one neither bursts nor keeps the small ones waiting.
	pieceSize = 16 << 10
)

type budget struct {
	bytes, requests, connections *rate.Limiter
}

func newBudget() budget {
	return budget{
		bytes:       rate.NewLimiter(bytesPerSecond, 2*pieceSize),
		requests:    rate.NewLimiter(requestsPerSecond, requestsPerSecond/50),
		connections: rate.NewLimiter(connectionsPerSecond, connectionsPerSecond/50),
	}
}

func (b budget) limitListener(listener net.Listener) net.Listener {
	return limitedListener{listener, b.connections}
}

func (b budget) limitHandler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.requests.Wait(r.Context()) == nil {
			next.ServeHTTP(limitedWriter{w, r.Context(), b.bytes}, r)
		}
	})
}

type limitedListener struct {
	net.Listener
	limiter *rate.Limiter
}

func (l limitedListener) Accept() (net.Conn, error) {
	_ = l.limiter.Wait(context.Background()) // a millisecond at most, since only one goroutine accepts
	return l.Listener.Accept()
}

type limitedWriter struct {
	http.ResponseWriter
	ctx     context.Context
	limiter *rate.Limiter
}

func (w limitedWriter) Write(content []byte) (written int, err error) {
	for piece := range slices.Chunk(content, pieceSize) {
		if err := w.limiter.WaitN(w.ctx, len(piece)); err != nil {
			return written, err
		}
		n, err := w.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
