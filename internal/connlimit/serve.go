package connlimit

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Timeout is how long a client has to send a request, and to read the answer.
const Timeout = 10 * time.Second

// Serve answers on up to limit connections in the background until stop is called, which closes the listener.
func Serve(listener net.Listener, limit int, handler http.Handler) (stop func()) {
	open := &List{Limit: limit}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			open.Add(ConnOf(r)) // a client that keeps its connection must not be the oldest while it uses it
			handler.ServeHTTP(w, r)
		}),
		ReadTimeout:    Timeout,
		WriteTimeout:   Timeout,
		MaxHeaderBytes: 8 << 10,
		ConnContext:    func(_ context.Context, conn net.Conn) context.Context { return conn.(*Conn).ctx },
	}
	go func() { _ = server.Serve(listingListener{listener, open}) }() // returns only when stopped
	return func() {
		_ = server.Close()
		_ = listener.Close() // the server may not have taken it yet, and a reload needs the port at once
	}
}

// listingListener adds each connection that it accepts to a list.
type listingListener struct {
	net.Listener
	open *List
}

func (l listingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: conn}
	c.ctx, c.cancel = context.WithCancel(context.WithValue(context.Background(), connKey{}, c))
	l.open.Add(c)
	return c, nil
}
