package metrics

import (
	"context"
	"net"
	"slices"
	"sync"
)

// The port has no password, and must not be a way to use up the agent's descriptors or memory. At either
// limit the oldest connection is closed: if the newest had to wait, idle ones could keep Prometheus out.
const (
	maxConnections = 128
	// A page is in memory until its client has read it.
	maxPagesInFlight = 16
)

// connection has a context that ends when it is closed, so that its request does not go on waiting for its turn.
type connection struct {
	net.Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *connection) Close() error {
	c.cancel()
	return c.Conn.Close()
}

// connectionKey finds the connection in the context of its requests.
type connectionKey struct{}

// connectionList keeps up to limit connections, the oldest first.
type connectionList struct {
	limit int

	mu          sync.Mutex
	connections []*connection
}

// add makes a connection the newest, and closes the oldest if there are too many.
func (l *connectionList) add(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connections = slices.DeleteFunc(l.connections, func(other *connection) bool {
		closed := other.ctx.Err() != nil
		return closed || other == c
	})
	l.connections = append(l.connections, c)
	if len(l.connections) > l.limit {
		_ = l.connections[0].Close() // fails only if it is closed already
		l.connections = slices.Delete(l.connections, 0, 1)
	}
}

func (l *connectionList) remove(c *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connections = slices.DeleteFunc(l.connections, func(other *connection) bool { return other == c })
}

// listingListener adds each connection that it accepts to a list.
type listingListener struct {
	net.Listener
	open *connectionList
}

func (l listingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn}
	c.ctx, c.cancel = context.WithCancel(context.WithValue(context.Background(), connectionKey{}, c))
	l.open.add(c)
	return c, nil
}
