// Package docker finds the containers of a Docker engine that ask to be equalized.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"

	"evenping/api"
)

const (
	requestTimeout = 10 * time.Second
	retryInterval  = 2 * time.Second
	// No event tells when a container on the host's network opens a port.
	portsInterval = 2 * time.Second
	// This repairs what a missed event would leave wrong.
	relistInterval = time.Minute
)

// Report takes all the containers, or the reason why they are not known now.
type Report func([]api.Container, error)

// Watch reports the containers of the engine at a Unix socket, after each change, until ctx ends.
func Watch(ctx context.Context, socket string, report Report) {
	for {
		err := follow(ctx, socket, report)
		if ctx.Err() != nil {
			return
		}
		report(nil, explain(socket, err))
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryInterval):
		}
	}
}

func explain(socket string, err error) error {
	// The client's own error does not keep its cause.
	if errors.Is(unix.Access(socket, unix.W_OK), fs.ErrPermission) {
		return fmt.Errorf("no permission to use %s: the agent's user must be in that socket's group", socket)
	}
	return fmt.Errorf("asking the container engine at %s: %w", socket, err)
}

// follow goes on until the engine fails.
func follow(ctx context.Context, socket string, report Report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	engine, err := connect(ctx, socket)
	if err != nil {
		return err
	}
	defer engine.Close()

	// The events come first, so that no change falls between them and the list.
	filters := client.Filters{}.
		Add("type", "container", "network").
		Add("event", "start", "die", "died", "rename", "connect", "disconnect") // Podman says "died"
	changes := engine.Events(ctx, client.EventsListOptions{Filters: filters})

	known := inventory{engine: engine}
	relist := time.Tick(relistInterval)
	err = known.readAll(ctx)
	for err == nil {
		report(known.containers(), nil)
		var portsDue <-chan time.Time
		if known.usesHostNetwork() {
			portsDue = time.After(portsInterval)
		}
		select {
		case <-portsDue:
		case <-relist:
			err = known.readAll(ctx)
		case event := <-changes.Messages:
			known.read(ctx, containerOf(event))
		case err = <-changes.Err:
		}
	}
	return err
}

// connect fails soon on an engine that hangs. The stream of events would wait for it without end.
func connect(ctx context.Context, socket string) (*client.Client, error) {
	engine, err := client.New(client.WithHost("unix://" + socket))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := engine.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return engine, nil
}

func containerOf(event events.Message) (id string) {
	if event.Type == events.NetworkEventType {
		return event.Actor.Attributes["container"]
	}
	return event.Actor.ID
}
