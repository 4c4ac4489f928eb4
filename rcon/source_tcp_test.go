package rcon

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evenping/test/standin"
)

// shortContext gives up on a poll long before the client would.
func shortContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func listenTCP(t *testing.T, game Engine) (net.Listener, *Client) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(game, listener.Addr().String())
	t.Cleanup(func() {
		listener.Close()
		client.Close()
	})
	return listener, client
}

// scriptTCP answers every connection with the same data, in pieces of the given size.
func scriptTCP(t *testing.T, game Engine, data string, piece int) (*Client, *atomic.Int32) {
	listener, client := listenTCP(t, game)
	var connections atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			for _, part := range split(data, piece) {
				_, _ = io.WriteString(conn, part)
			}
			_ = conn.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	return client, &connections
}

func TestTCPRepliesAreFramedRight(t *testing.T) {
	text := func(id int32, body string) string { return packet{id, kindText, body}.encode() }
	loggedIn := packet{1, kindLoginResult, ""}.encode()
	tf2 := readSample(t, "source-tf2")
	table := readSample(t, "cs2-basic")
	row := strings.Index(tf2.text, "#    775")
	for name, c := range map[string]struct {
		sample
		data  string
		piece int
	}{
		"split between rows, byte by byte": {
			tf2, loggedIn + text(2, tf2.text[:row]) + text(2, tf2.text[row:]) + text(3, ""), 1,
		},
		"among other packets": {
			tf2, text(1, "") + loggedIn + text(0, "chat\n") + text(2, tf2.text) + text(9, "#\n") + text(3, ""), 4096,
		},
		"one huge packet": {
			table, loggedIn + text(2, strings.Repeat("loaded spawngroup\n", 40000)+table.text), 1 << 16,
		},
	} {
		client, _ := scriptTCP(t, c.game, c.data, c.piece)
		if rows, err := client.Poll(t.Context(), password); err != nil || measured(rows) != c.want {
			t.Errorf("%s: got %v, %v", name, rows, err)
		}
	}

	for name, c := range map[string]struct {
		data string
		want error
	}{
		"ended between rows": {loggedIn + text(2, tf2.text[:row]), ErrSilent},
		"a web server":       {"HTTP/1.1 400 Bad Request\r\n\r\n", ErrWrongGame},
		"a negative size":    {"\xff\xff\xff\xff" + loggedIn[4:], ErrWrongGame},
		"a size of 2 GiB":    {loggedIn + "\xff\xff\xff\x7f" + loggedIn[4:], errTooLong},
		"no end":             {loggedIn + strings.Repeat(text(2, strings.Repeat("x", 4096)), 300), errTooLong},
	} {
		client, _ := scriptTCP(t, lookup(t, "source"), c.data, 1<<16)
		if rows, err := client.Poll(t.Context(), password); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, %v", name, rows, err)
		}
	}
}

func TestAServerThatLoadsAMapGetsOneLogin(t *testing.T) {
	t.Parallel()
	listener, client := listenTCP(t, lookup(t, "source"))
	for range 6 {
		if _, err := client.Poll(shortContext(t), password); !errors.Is(err, ErrSilent) {
			t.Fatalf("got %v", err)
		}
	}
	server := standin.New(standin.Named("tf2"), password)
	go server.ServeTCP(listener)
	mustPoll(t, client)
	if server.Record().Logins != 1 {
		t.Errorf("the server saw %+v", server.Record())
	}
}

func TestALoginWithoutAnAnswerIsNotRepeatedAtOnce(t *testing.T) {
	t.Parallel()
	hangsUp, connections := scriptTCP(t, lookup(t, "source"), "", 1)
	var logins atomic.Int32
	losesRefusals, _ := serveRaw(t, lookup(t, "goldsrc"), func(_ int, request string) []string {
		if strings.Contains(request, password) {
			logins.Add(1)
		}
		if !strings.Contains(request, "challenge") {
			return nil
		}
		return []string{outOfBand + "challenge rcon 4000000000\n\x00"}
	})
	for client, count := range map[*Client]*atomic.Int32{hangsUp: connections, losesRefusals: &logins} {
		for _, pause := range []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second} {
			for range 3 {
				_, err := client.Poll(t.Context(), password)
				if !errors.Is(err, ErrSilent) || client.pollBackoff.pause != pause {
					t.Fatalf("%s: got %v, and a pause of %s", client.engine.Dialect, err, client.pollBackoff.pause)
				}
			}
			client.pollBackoff.until = time.Now()
		}
		if count.Load() != 3 {
			t.Errorf("%s: %d logins", client.engine.Dialect, count.Load())
		}
	}
}
