package rig

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cilium/ebpf"
)

// The distances of a Duel's players.
const (
	nearDistance = 10 * time.Millisecond
	farDistance  = 60 * time.Millisecond
)

// Duel is a stand-in server with one near player and one far, who acknowledge its packets as in Quake 3.
type Duel struct {
	Near, Far *Flow
	// Joined is when the server listed them, and began to send.
	Joined time.Time

	t     T
	stops []func()
}

// NewDuel has the players come from 198.51.100.10 and .11, and from the given port.
// They reach the server's socket at the public address.
func NewDuel(server *StandIn, public string, players *Host, port int) *Duel {
	players.t.Helper()
	d := &Duel{
		t:    players.t,
		Near: UDPFlow(server.UDPConn, players, fmt.Sprint("198.51.100.10:", port)),
		Far:  UDPFlow(server.UDPConn, players, fmt.Sprint("198.51.100.11:", port)),
	}
	d.stops = append(d.stops,
		(&QuakeClient{Flow: d.Near, Qport: 0}).Play(public, nearDistance),
		(&QuakeClient{Flow: d.Far, Qport: 1}).Play(public, farDistance))
	time.Sleep(200 * time.Millisecond) // a NAT must see the players' packets first

	d.Joined = time.Now()
	server.SetPlayers(
		&StandInPlayer{Flow: d.Near, Distance: nearDistance},
		&StandInPlayer{Flow: d.Far, Distance: farDistance})
	d.stops = append(d.stops, Play(d.t, 40, 200, d.Near, d.Far))
	return d
}

// Stop ends all their packets.
func (d *Duel) Stop() {
	for _, stop := range d.stops {
		stop()
	}
}

// AwaitLevel returns how long after joining the near player's packets were held by the difference in distance.
func (d *Duel) AwaitLevel(within time.Duration) time.Duration {
	d.t.Helper()
	d.Near.AwaitHold(farDistance-nearDistance, 3*time.Millisecond, within-time.Since(d.Joined))
	took := time.Since(d.Joined)
	d.Far.AwaitHold(0, 3*time.Millisecond, time.Second)
	return took.Round(100 * time.Millisecond)
}

// WantLevelThroughout fails if a packet of the span was lost, duplicated or reordered,
// or if the delays were off in any of its seconds.
func (d *Duel) WantLevelThroughout(what string, span Span) {
	d.t.Helper()
	const room = 3 * time.Millisecond
	var (
		errors      []time.Duration
		worstMedian time.Duration
	)
	for flow, want := range map[*Flow]time.Duration{d.Near: farDistance - nearDistance, d.Far: 0} {
		errors = append(errors, flow.Errors(span, want)...)
		for from := span.From; from.Add(time.Second).Before(span.To); from = from.Add(time.Second) {
			worstMedian = max(worstMedian, Quantile(flow.Errors(Span{from, from.Add(time.Second)}, want), 0.5))
		}
		tally := flow.Tally()
		if slices.ContainsFunc(tally.Lost, span.has) || tally.Duplicated+tally.Reordered > 0 {
			d.t.Errorf("%s: the packets to %s were disturbed: %+v", what, flow.Addr, tally)
		}
	}
	d.t.Logf("measured: %s: of %d packets in %s, 99%% were within %s of their delay, all within %s, "+
		"and each second's median within %s",
		what, len(errors), span.To.Sub(span.From).Round(time.Second),
		Quantile(errors, 0.99), slices.Max(errors), worstMedian)
	if worstMedian > room {
		d.t.Errorf("%s: the delays have moved", what)
	}
}

// CountRules counts the delays and the games' ports in the pinned maps of the only agent that there is.
func CountRules(t T) (count int) {
	t.Helper()
	for _, name := range []string{"delays", "games"} {
		paths, _ := filepath.Glob("/sys/fs/bpf/evenping/*/" + name)
		if len(paths) != 1 {
			t.Fatalf("want one pinned map %s, and there are %q", name, paths)
		}
		count += CountEntries(t, paths[0])
	}
	return count
}

// CountEntries counts those of the map that is pinned at the path.
func CountEntries(t T, path string) int {
	t.Helper()
	m, err := ebpf.LoadPinnedMap(path, nil)
	Must(t, err)
	defer m.Close()
	// The walk starts again if the agent deletes the key that it has reached.
	keys := map[string]bool{}
	var key, value []byte
	entries := m.Iterate()
	for entries.Next(&key, &value) {
		keys[string(key)] = true
	}
	Must(t, entries.Err())
	return len(keys)
}

// AwaitRules waits until CountRules gives the wanted number. A game's port goes only after the longest ramp.
func AwaitRules(t T, want int) {
	t.Helper()
	Eventually(t, 30*time.Second, func() error {
		if got := CountRules(t); got != want {
			return fmt.Errorf("the kernel has %d rules, want %d", got, want)
		}
		return nil
	})
}
