// Package probe watches a UDP game's packets for a while, without touching them, and says what the agent would find.
package probe

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"evenping/internal/measure/transport"
)

// Options say what to watch.
type Options struct {
	Interfaces []string
	Port       uint16
	// Format is one of package transport.
	Format   string
	Duration time.Duration
}

// Result is what was seen.
type Result struct {
	Sent, Received int
	// Players are in the order of their addresses.
	Players []Player
}

// Player is one client that plays.
type Player struct {
	Addr netip.AddrPort
	// Format is empty if none fits.
	Format string
	// RoundTrip is the lowest of so many Samples.
	RoundTrip time.Duration
	Samples   int
}

// Run watches until the time is over, or ctx ends.
func Run(ctx context.Context, opts Options) (Result, error) {
	capture, err := openCapture(opts.Interfaces, opts.Port)
	if err != nil {
		return Result{}, err
	}
	defer capture.close()

	w := watcher{tracker: transport.NewTracker(opts.Format), players: map[netip.AddrPort]Player{}}
	for end := time.Now().Add(opts.Duration); ctx.Err() == nil && time.Now().Before(end); {
		until := min(time.Until(end), time.Second)
		if err := capture.read(until, w.add); err != nil {
			return Result{}, err
		}
		w.collect()
	}
	byAddr := func(a, b Player) int { return a.Addr.Compare(b.Addr) }
	w.result.Players = slices.SortedFunc(maps.Values(w.players), byAddr)
	return w.result, nil
}

type watcher struct {
	tracker *transport.Tracker
	players map[netip.AddrPort]Player
	result  Result
}

func (w *watcher) add(p transport.Packet) {
	if p.FromClient {
		w.result.Received++
	} else {
		w.result.Sent++
	}
	if !transport.IsQuery(p.Payload) {
		w.tracker.Add(p)
	}
}

// collect adds the new samples to the players', and drops those who no longer count as players.
func (w *watcher) collect() {
	current := map[netip.AddrPort]Player{}
	for _, tracked := range w.tracker.Players(time.Now()) {
		if tracked.Unproven {
			continue
		}
		player := w.players[tracked.Addr]
		player.Addr = tracked.Addr
		if tracked.Format != "" {
			player.Format = tracked.Format
		}
		for _, sample := range tracked.Samples {
			if player.Samples == 0 || sample.Most < player.RoundTrip {
				player.RoundTrip = sample.Most
			}
			player.Samples++
		}
		current[tracked.Addr] = player
	}
	w.players = current
}
