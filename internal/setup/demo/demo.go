// Package demo shows the agent at work on a practice server, without touching the host's network.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const (
	serverName = "practice"
	// How long the players measure for each table.
	measureFor = 2 * time.Second
	// The agent needs two rosters, and then the delays take a second to build up.
	settleFor = 6 * time.Second
)

var (
	serverAddr = netip.MustParseAddrPort("198.51.100.1:27960")
	profiles   = []profile{
		{"ann", netip.MustParseAddr("198.51.100.10"), 10 * time.Millisecond},
		{"bob", netip.MustParseAddr("198.51.100.11"), 35 * time.Millisecond},
		{"cho", netip.MustParseAddr("198.51.100.12"), 60 * time.Millisecond},
		{"dee", netip.MustParseAddr("198.51.100.13"), 90 * time.Millisecond},
	}
)

// profile is one of the practice players.
type profile struct {
	name     string
	addr     netip.Addr
	distance time.Duration // the round trip of their line
}

// Run plays the demo. The executable is evenping itself.
func Run(ctx context.Context, executable string, out io.Writer) error {
	err := run(ctx, executable, out)
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(out, "\nInterrupted. Everything is cleaned up.")
		return nil
	}
	if err == nil {
		fmt.Fprintln(out, "\nEverything is cleaned up.")
	}
	return err
}

func run(ctx context.Context, executable string, out io.Writer) (err error) {
	network, err := newNetwork()
	if err != nil {
		return err
	}
	defer network.close()
	game, err := startGame(network)
	if err != nil {
		return err
	}
	defer game.stop()

	fmt.Fprintln(out, "A practice server and four players are running in throwaway network namespaces.")
	fmt.Fprintln(out, "\nRound trips that the players measure, before:")
	if err := showRoundTrips(ctx, game, out); err != nil {
		return err
	}

	agent, err := startAgent(network, executable)
	if err != nil {
		return err
	}
	defer func() {
		if stopErr := agent.stop(); stopErr != nil {
			err = stopErr
		}
	}()
	device, err := agent.device(ctx)
	if err != nil {
		return err
	}
	go agent.pushRosters(ctx, game.server)
	fmt.Fprintf(out, "\nThe agent is running, and the server reports its players to it. Backend: %s", device.Backend)
	if device.Why != "" {
		fmt.Fprintf(out, " (%s)", device.Why)
	}
	fmt.Fprintln(out, ".")
	if err := sleep(ctx, settleFor); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nRound trips that the players measure, after:")
	return showRoundTrips(ctx, game, out)
}

func showRoundTrips(ctx context.Context, game *game, out io.Writer) error {
	for _, p := range game.players {
		p.takeRoundTrips()
	}
	if err := sleep(ctx, measureFor); err != nil {
		return err
	}
	var medians []float64
	for _, p := range game.players {
		rtts := p.takeRoundTrips()
		if len(rtts) == 0 {
			return fmt.Errorf("%s hears nothing from the practice server", p.name)
		}
		slices.Sort(rtts)
		ms := float64(rtts[len(rtts)/2]) / float64(time.Millisecond)
		medians = append(medians, ms)
		fmt.Fprintf(out, "  %-6s %5.1f ms  %s\n", p.name, ms, strings.Repeat("#", min(int(ms/2+0.5), 60)))
	}
	fmt.Fprintf(out, "  spread %5.1f ms\n", slices.Max(medians)-slices.Min(medians))
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
