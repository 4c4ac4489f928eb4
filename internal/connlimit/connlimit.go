// Package connlimit keeps a port without a password from using up the agent's descriptors or memory.
// At a limit the oldest connection is closed: if the newest had to wait, idle ones could keep everyone out.
package connlimit

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
)

// Conn has a context that ends when it is closed, so that its request does not go on waiting for its turn.
type Conn struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

// Close also ends the context of the connection's requests.
func (c *Conn) Close() error {
	c.cancel()
	return c.Conn.Close()
}

// connKey finds the connection in the context of its requests.
type connKey struct{}

// ConnOf returns the connection of a request that came through Serve.
func ConnOf(r *http.Request) *Conn { return r.Context().Value(connKey{}).(*Conn) }

// List keeps up to Limit connections, the oldest first.
type List struct {
	Limit int

	mu    sync.Mutex
	conns []*Conn
}

// Add makes a connection the newest, and closes the oldest if there are too many.
func (l *List) Add(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = slices.DeleteFunc(l.conns, func(other *Conn) bool {
		closed := other.ctx.Err() != nil
		return closed || other == c
	})
	l.conns = append(l.conns, c)
	if len(l.conns) > l.Limit {
		_ = l.conns[0].Close() // fails only if it is closed already
		l.conns = slices.Delete(l.conns, 0, 1)
	}
}

// Remove leaves the connection open.
func (l *List) Remove(c *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns = slices.DeleteFunc(l.conns, func(other *Conn) bool { return other == c })
}
