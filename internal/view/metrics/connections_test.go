package metrics

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/connlimit"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// serveLargePage has small socket buffers, so that a page does not fit in them and its writer has to wait.
func serveLargePage(t *testing.T) (address string) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	socket, err := listener.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	var setErr error
	err = socket.Control(func(fd uintptr) {
		setErr = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_SNDBUF, 16<<10)
	})
	if err := errors.Join(err, setErr); err != nil {
		t.Fatal(err)
	}

	var large api.Status
	for i := range 10 {
		large.Servers = append(large.Servers, api.Server{Name: fmt.Sprintf("%1500d", i)})
	}
	t.Cleanup(Serve(listener, func() api.Status { return large }, nil))
	return listener.Addr().String()
}

// stalledClients connect, send a text, and do no more.
func stalledClients(t *testing.T, address string, n int, text string) []net.Conn {
	t.Helper()
	var clients []net.Conn
	for range n {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		if _, err := io.WriteString(conn, text); err != nil {
			t.Fatal(err)
		}
		clients = append(clients, conn)
	}
	return clients
}

// scrapeInTime gives up well before the server would end a stalled connection by itself.
func scrapeInTime(address string) error {
	client := http.Client{Timeout: connlimit.Timeout / 2, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address + "/metrics")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func TestStalledConnectionsDoNotHoldUpAScrape(t *testing.T) {
	for name, text := range map[string]string{
		"silent":                "",
		"half a request":        "GET /metrics HTTP/1.1\r\nHo",
		"kept alive":            "GET / HTTP/1.1\r\nHost: x\r\n\r\n",
		"a body that is absent": "GET /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\n\r\n",
		"never reading":         "GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			address := serveLargePage(t)
			// Each limit is passed. Making a page for every connection would only slow the test down.
			stalledClients(t, address, maxConnections, "")
			stalledClients(t, address, 2*maxPagesInFlight, text)
			if err := scrapeInTime(address); err != nil {
				t.Error(err)
			}
		})
	}
}

// countClosed counts the clients that the server hangs up on. It waits long for those expected, and briefly for more.
func countClosed(clients []net.Conn, expected int) int {
	closed := make(chan struct{}, len(clients))
	for _, conn := range clients {
		go func() {
			_, _ = io.Copy(io.Discard, conn) // a reset is as good as an end
			closed <- struct{}{}
		}()
	}
	for n := 0; ; n++ {
		wait := connlimit.Timeout / 2
		if n >= expected {
			wait = 200 * time.Millisecond
		}
		select {
		case <-closed:
		case <-time.After(wait):
			return n
		}
	}
}

func TestOnlySoManyConnectionsStayOpen(t *testing.T) {
	const surplus = 20
	for text, limit := range map[string]int{
		"": maxConnections,
		"GET /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\n\r\n": maxPagesInFlight,
	} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			clients := stalledClients(t, serveLargePage(t), limit+surplus, text)
			if closed := countClosed(clients, surplus); closed != surplus {
				t.Errorf("%d connections were closed, want %d", closed, surplus)
			}
		})
	}
}

func TestManyScrapesAtOnceAreAllAnswered(t *testing.T) {
	address := serveLargePage(t)
	var scrapes errgroup.Group
	for range 40 {
		scrapes.Go(func() error { return scrapeInTime(address) })
	}
	if err := scrapes.Wait(); err != nil {
		t.Error(err)
	}
}
