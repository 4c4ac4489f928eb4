package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/control"
	"evenping/internal/view/events"
)

// publisher is an agent that has only events, and the servers duel and ctf.
type publisher struct {
	control.Agent
	events.Hub
	client     api.Client
	stop       func()
	subscribed chan struct{}
}

func (*publisher) Status() api.Status {
	return api.Status{Servers: []api.Server{{Name: "duel"}, {Name: "ctf"}}}
}

func (p *publisher) Subscribe() (*events.Subscription, error) {
	defer func() { p.subscribed <- struct{}{} }()
	return p.Hub.Subscribe(p.Status())
}

func newPublisher(t *testing.T) *publisher {
	t.Helper()
	p := &publisher{client: api.Client{Socket: filepath.Join(t.TempDir(), "s")}, subscribed: make(chan struct{}, 8)}
	listener, err := control.Listen(p.client.Socket, nil)
	if err != nil {
		t.Fatal(err)
	}
	p.stop = control.Serve(listener, p)
	t.Cleanup(p.stop)
	return p
}

func (p *publisher) follow(t *testing.T) *api.EventStream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	stream, err := p.client.Events(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func TestEventsPrintsOneServersAsPlainText(t *testing.T) {
	p := newPublisher(t)
	if got := evenping(t.Context(), "events --server dual --socket "+p.client.Socket); got.code != 2 {
		t.Errorf("a misspelt server: %+v", got)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, stdout := io.Pipe()
	code := make(chan int)
	go func() {
		code <- execute(ctx, []string{"events", "--server=duel", "--socket", p.client.Socket}, nil, stdout, t.Output())
	}()
	<-p.subscribed
	at := time.Date(2026, 1, 1, 20, 15, 0, 0, time.Local)
	p.Publish(api.Event{Time: at, Kind: api.EventJoin, Server: "ctf", Text: "bob joined"})
	p.Publish(api.Event{Time: at, Kind: api.EventJoin, Server: "duel", Text: "a\x1b[2J\nnn joined"})

	line, err := bufio.NewReader(output).ReadString('\n')
	if want := "20:15:00  join            duel: a?[2J?nn joined\n"; line != want {
		t.Errorf("got %q and %v, want %q", line, err, want)
	}
	interrupt()
	if got := <-code; got != 0 {
		t.Errorf("an interrupt gives the exit code %d", got)
	}
}

func TestAStalledReaderHoldsUpNothingAndLearnsWhatItMissed(t *testing.T) {
	const published = 10000
	p := newPublisher(t)
	stalled := p.follow(t)
	neverRead := p.follow(t)
	defer neverRead.Close()
	text := strings.Repeat("x", 300)
	for i := range published {
		p.Publish(api.Event{Kind: api.EventJoin, Text: text, Player: &api.EventPlayer{Slot: i}})
	}

	var next, missed int
	for next < published {
		event, err := stalled.Next()
		switch {
		case err != nil:
			t.Fatalf("after %d events: %v", next, err)
		case event.Kind == api.EventMissed:
			next += event.Missed
			missed += event.Missed
		case event.Player.Slot != next:
			t.Fatalf("event %d came in place of %d", event.Player.Slot, next)
		default:
			next++
		}
	}
	if missed == 0 || next != published {
		t.Errorf("%d events are accounted for, %d of them as missed", next, missed)
	}

	p.stop() // returns although a handler waits to write
	if _, err := stalled.Next(); !errors.Is(err, api.ErrNotRunning) {
		t.Errorf("after a stop: %v", err)
	}
}
