package kubernetes

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
)

const (
	// The list is repeated for an agent that has started since, and to show that it is up to date.
	repeatInterval = 5 * time.Second
	// Changes that come closer together are passed on as one.
	shortestGap = 250 * time.Millisecond
)

// Feed gives the node's containers to the agent, until ctx ends. It outlasts an agent or an API server that is away.
func (n *Node) Feed(ctx context.Context, agent api.Client, log zerolog.Logger) {
	var logged string
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.changed:
		case <-time.After(repeatInterval):
		}

		outcome := "feeding the agent"
		level := zerolog.InfoLevel
		if err := n.feedOnce(ctx, agent); err != nil {
			outcome = err.Error()
			level = zerolog.WarnLevel
		}
		if outcome != logged && ctx.Err() == nil {
			log.WithLevel(level).Msg(outcome)
			logged = outcome
		}
		time.Sleep(shortestGap)
	}
}

func (n *Node) feedOnce(ctx context.Context, agent api.Client) error {
	containers, err := n.containers(ctx)
	if err != nil {
		return fmt.Errorf("listing the node's Pods: %w", err)
	}
	// The agent logs those that it refuses.
	_, err = agent.FeedContainers(ctx, api.ContainerList{Containers: containers})
	return err
}
