// Package measure turns a server's packets into readings for the balancer. A round trip is timed in one of three
// places: by the kernel, by package transport from the heads of packets, or by package echo.
// From here on it is a balancer.Sample.
package measure

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/game"
	"evenping/internal/measure/transport"
	"evenping/loader"
)

// Options say what a Meter measures, and how.
type Options struct {
	Game    loader.Source
	Packets game.Packets
	// Sampled has the packets read in user space, as Packets.Format.
	Sampled bool
	// Echo has the players timed by echo requests.
	Echo bool
}

// Meter measures the players of one server. Each cycle calls Look once, and then Read for each player.
// It is not safe for concurrent use.
type Meter struct {
	hub     *Hub
	opts    Options
	started time.Time
	tracker *transport.Tracker // nil unless Sampled
	echoes  *echoes            // nil unless Echo

	// As of the last Look.
	tracked []transport.Player
	flows   []loader.Flow

	packed  []loader.Sample // only AppendWireSamples uses this
	watches map[netip.AddrPort]*packetWatch
}

// Traffic is who exchanges packets with a server. It has no samples.
type Traffic struct {
	// Flows go to all the server's clients, in the order of their addresses.
	Flows []loader.Flow
	// Players are those whom packets read in user space show to be playing, in the same order.
	Players []Client
}

// Client is a player who was found in the traffic.
type Client struct {
	Addr netip.AddrPort
	// Unproven says that too few acknowledgements have fitted yet to rule out a forged sender.
	Unproven bool
}

// NewMeter starts measuring a server. Close ends that.
func (h *Hub) NewMeter(opts Options) *Meter {
	m := &Meter{hub: h, opts: opts, started: time.Now(), watches: map[netip.AddrPort]*packetWatch{}}
	if opts.Sampled {
		m.tracker = transport.NewTracker(opts.Packets.Format)
		h.add(opts.Game, m.tracker)
	}
	if opts.Echo {
		m.echoes = &echoes{pinger: h.pinger}
	}
	return m
}

// Close may be called while another method runs.
func (m *Meter) Close() {
	if m.tracker != nil {
		m.hub.remove(m.opts.Game, m.tracker)
	}
}

// Look takes in what has been seen since the last call, whose Traffic it overwrites.
func (m *Meter) Look() Traffic {
	m.flows = m.hub.kernel.AppendFlows(m.flows[:0], m.opts.Game, netip.AddrPort{})
	if m.tracker != nil {
		m.tracked = slices.DeleteFunc(m.tracker.Players(time.Now()), m.isNewerThanFlows)
	}
	if m.echoes != nil {
		m.echoes.nextCycle()
	}

	traffic := Traffic{Flows: m.flows}
	for i := range m.tracked {
		traffic.Players = append(traffic.Players, Client{Addr: m.tracked[i].Addr, Unproven: m.tracked[i].Unproven})
	}
	return traffic
}

// isNewerThanFlows reports whether a player has connected since the flows were last read, which is once a second.
// They wait for the next Look. Until then the delay that the kernel gave them is unknown, and a rule would end it.
func (m *Meter) isNewerThanFlows(p transport.Player) bool {
	hasFlow := func(flow loader.Flow) bool { return flow.Client == p.Addr }
	return time.Since(p.Opened) < time.Second && !slices.ContainsFunc(m.flows, hasFlow)
}

// Read returns what the packets say about the player with this listed address and flow, all but the samples.
func (m *Meter) Read(addr netip.AddrPort, flow *loader.Flow) balancer.Player {
	tracked := m.Tracked(addr, flow)
	packets, lost := m.kernelLoss(flow)
	if tracked.Counted > 0 {
		packets = tracked.Counted
		lost = tracked.Lost
	}
	return balancer.Player{
		Addr:            addr,
		Stamped:         flow.CurrentDelay(),
		Lag:             flow.Lag,
		Gap:             flow.Gap,
		Packets:         packets,
		Lost:            lost,
		UpperBoundsOnly: tracked.Format != "" && !tracked.Bounded,
		ReportsOnly:     tracked.ReportsOnly,
		Report:          tracked.Report,
		Checks:          tracked.Checks,
		Rise:            tracked.Rise,
		Opened:          tracked.Opened,
		Handshake:       flow.Handshake,
		Certain:         flow.Certain,
		Resent:          int(flow.Resent),
	}
}

// AppendWireSamples appends the round trips of the player's own packets since the Look before.
func (m *Meter) AppendWireSamples(dst []balancer.Sample, addr netip.AddrPort, flow *loader.Flow) []balancer.Sample {
	if m.tracker != nil {
		return append(dst, m.Tracked(addr, flow).Samples...)
	}
	m.packed = m.hub.kernel.AppendSamples(m.packed[:0], flow)
	for _, s := range m.packed {
		dst = append(dst, balancer.Sample{
			Least: s.Least(), Most: s.Most(), Ack: balancer.Ack(s.Ack()), Skipped: s.Skipped(), Moved: s.Moved(),
		})
	}
	return dst
}

// AppendEchoSamples appends the round trip of the last cycle's request, if it was answered, and sends the next.
// Only those get one to whom the game is sending packets, so that a pushed roster cannot aim requests at anybody else.
// The Meter must have Echo.
func (m *Meter) AppendEchoSamples(dst []balancer.Sample, addr netip.AddrPort, flow *loader.Flow) []balancer.Sample {
	if flow.Active() {
		m.echoes.ask(addr.Addr())
	}
	if rtt, ok := m.echoes.answered[addr.Addr()]; ok {
		return append(dst, balancer.Sample{Most: rtt})
	}
	return dst
}

// EchoErr says why no echo requests can be sent, or is nil.
func (m *Meter) EchoErr() error { return m.hub.pinger.Err() }

// kernelLoss counts nothing for a game whose numbers do not show a loss.
func (m *Meter) kernelLoss(flow *loader.Flow) (packets, lost int) {
	if m.opts.Packets.SequenceHasGaps {
		return 0, 0
	}
	return int(flow.Numbered), int(flow.Lost)
}

// Tracked returns what the packets read in user space say about a player. It is zero if they are not found there.
func (m *Meter) Tracked(addr netip.AddrPort, flow *loader.Flow) transport.Player {
	byAddr := func(tracked transport.Player, addr netip.AddrPort) int { return tracked.Addr.Compare(addr) }
	i, found := slices.BinarySearchFunc(m.tracked, cmp.Or(flow.Client, addr), byAddr)
	if !found {
		return transport.Player{}
	}
	return m.tracked[i]
}

// Seed has a Sampled server follow a player of the Meter before, with the Form that they had there.
func (m *Meter) Seed(client netip.AddrPort, form string) {
	if m.tracker != nil {
		m.tracker.Seed(client, form, time.Now())
	}
}

// NewcomerSelector picks the packets by which the kernel knows a Sampled server's new player, once that is safe.
func (m *Meter) NewcomerSelector() (selector loader.Selector, known bool) {
	// Until the kernel has watched for a while, it would take a player in mid-game for a newcomer.
	if m.tracker == nil || time.Since(m.started) <= 3*time.Second {
		return loader.Selector{}, false
	}
	found, known := m.tracker.Selector()
	return loader.Selector(found), known
}
