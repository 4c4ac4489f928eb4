package balancer

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"
)

// This file simulates a Quake 3 server, its clients and the kernel, a server frame at a time.

const ms = time.Millisecond

type message struct {
	sent, at time.Duration
	seq      int
}

type average struct {
	sum   time.Duration
	count int
}

func (a *average) add(d time.Duration) {
	a.sum += d
	a.count++
}

func (a *average) mean() time.Duration { return a.sum / time.Duration(a.count) }

type client struct {
	addr netip.AddrPort
	// The line and the player's settings. Tests change them as they go.
	rtt, jitter      time.Duration
	loss             float64
	snapGap, sendGap time.Duration
	// varying, if set, gives what the line adds to one way of a packet that enters it at this time.
	varying func(at time.Duration) time.Duration
	// exact keeps the send period to the microsecond, as the real engine does.
	exact             bool
	lag               time.Duration
	silent, connected bool
	// untimed hides the client's packets from the kernel, and skew falsifies them.
	untimed bool
	skew    time.Duration
	// counter makes the samples those of a number that the client sends regardless of our delay.
	counter bool

	Decision
	stamped time.Duration
	changes int
	// These add up the snapshots' true round trips, and the part of those for which we held them.
	roundTrips, holds average

	noise              *rand.Rand
	down, up           []message
	seq, received      int
	nextSnap, nextSend time.Duration
	sent, acked        [32]time.Duration
	polled             Ping

	departed   [64]time.Duration
	lastPacket message
	samples    []Sample
}

// ping is the engine's: the mean of the acknowledged snapshots among the last 32.
func (c *client) ping() (time.Duration, bool) {
	var total, count time.Duration
	for i, acked := range c.acked {
		if acked > 0 {
			total += acked - c.sent[i]
			count++
		}
	}
	if count == 0 {
		return 0, false
	}
	return (total / count).Truncate(ms), total/count < 999*ms
}

type match struct {
	rng      *rand.Rand
	frame    time.Duration
	interval time.Duration
	clients  []*client
	balancer *Balancer
	// broken makes the kernel stamp packets and not hold them.
	broken bool
	// always, if set, is called after every round.
	always func()

	now    time.Duration
	target time.Duration
}

// newMatch balances on the game's pings, and newWireMatch on what it likes best, at the default 20 frames a second.
func newMatch(seed uint64, fps int, rtts ...time.Duration) *match {
	m := &match{
		rng: rand.New(rand.NewPCG(seed, 0)), frame: time.Second / time.Duration(fps), interval: 2 * time.Second,
		balancer: New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, Source: Rcon}),
	}
	for _, rtt := range rtts {
		m.join(rtt)
	}
	return m
}

func newWireMatch(seed uint64, rtts ...time.Duration) *match {
	m := newMatch(seed, 20)
	m.balancer.settings.Source = Auto
	for _, rtt := range rtts {
		m.joinExact(rtt)
	}
	return m
}

// joinExact adds the hardest kind of client to time: no jitter smooths its steps.
func (m *match) joinExact(rtt time.Duration) *client {
	c := m.join(rtt)
	c.exact = true
	c.jitter = ms / 5
	return c
}

// join adds a tuned client: every snapshot, and 125 packets a second.
func (m *match) join(rtt time.Duration) *client {
	c := &client{
		addr:      address(len(m.clients)),
		rtt:       rtt,
		jitter:    2 * ms,
		snapGap:   m.frame,
		sendGap:   8 * ms,
		connected: true,
	}
	c.nextSend = m.now + m.upTo(c.sendGap)
	c.noise = rand.New(rand.NewPCG(m.rng.Uint64(), 0))
	m.clients = append(m.clients, c)
	return c
}

func (m *match) upTo(most time.Duration) time.Duration { return upTo(m.rng, most) }

func upTo(rng *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(most) + 1))
}

// run calls each, if given, after every round.
func (m *match) run(d time.Duration, each ...func()) {
	for end := m.now + d; m.now < end; {
		m.now += m.frame
		for _, c := range m.clients {
			m.tick(c)
		}
		if m.now%m.interval == 0 {
			m.poll()
		}
		if m.now%time.Second == 0 {
			m.step()
			for _, f := range each {
				f()
			}
		}
	}
}

func (m *match) tick(c *client) {
	c.stamped += min(max(c.Added+c.lag-c.stamped, -m.frame/8), m.frame/8)
	send := func(queue *[]message, at time.Duration, seq int) {
		at = c.arrival(*queue, at, upTo(c.noise, c.jitter)-c.jitter/2)
		if c.noise.Float64() >= c.loss && !c.silent {
			*queue = append(*queue, message{sent: m.now, at: at, seq: seq})
		}
	}

	for c.nextSend < m.now {
		for ; len(c.down) > 0 && c.down[0].at <= c.nextSend; c.down = c.down[1:] {
			c.received = c.down[0].seq
			c.timeRoundTrip(c.down[0])
		}
		send(&c.up, c.nextSend, c.received)
		c.nextSend += c.sendGap
		if !c.exact && c.noise.IntN(10) == 0 {
			c.nextSend += ms // a late frame, so the client slowly shifts against the server
		}
	}
	for ; len(c.up) > 0 && c.up[0].at < m.now; c.up = c.up[1:] {
		c.acknowledge(c.up[0], m.now-m.frame)
	}
	if m.now >= c.nextSnap {
		c.seq++
		c.sent[c.seq%32] = m.now
		c.acked[c.seq%32] = 0
		c.nextSnap = m.now + c.snapGap
		c.departed[c.seq%64] = m.now + c.stamped
		send(&c.down, m.now+m.held(c), c.seq)
		c.holds.add(m.held(c))
	}
}

// arrival is when a packet comes out of one way of the line, which keeps packets in order.
func (c *client) arrival(queue []message, entry, jitter time.Duration) time.Duration {
	at := entry + c.rtt/2 + jitter
	if c.varying != nil {
		at += c.varying(entry)
	}
	if len(queue) > 0 {
		at = max(at, queue[len(queue)-1].at)
	}
	return at
}

// timeRoundTrip answers a snapshot at once, with a packet that the server ignores.
func (c *client) timeRoundTrip(snapshot message) {
	back := c.arrival(c.up, snapshot.at, 0)
	c.roundTrips.add(back - snapshot.sent)
	if c.varying != nil {
		c.up = append(c.up, message{at: back}) // it can hold up the packets behind it
	}
}

func (c *client) acknowledge(packet message, frameTime time.Duration) {
	if packet.seq == 0 {
		return
	}
	// In the engine each packet overwrites the time, with that of the last frame.
	c.acked[packet.seq%32] = frameTime
	if packet.seq > c.lastPacket.seq && packet.at-c.lastPacket.at < time.Second && c.seq-packet.seq < 64 && !c.untimed {
		departed := c.departed[packet.seq%64] - c.skew
		if c.counter {
			departed += c.stamped // the answer does not come later with it
		}
		c.samples = append(lastOf(c.samples, 31), Sample{
			Least:   c.lastPacket.at - departed,
			Most:    packet.at - departed,
			Skipped: uint8(min(packet.seq-c.lastPacket.seq-1, 15)),
		})
	}
	c.lastPacket = packet
}

func (m *match) held(c *client) time.Duration {
	if m.broken {
		return 0
	}
	return c.stamped
}

func (m *match) poll() {
	for _, c := range m.clients {
		c.polled = Ping{At: epoch.Add(m.now), Window: 32 * c.snapGap, Step: c.snapGap, Limit: min(32*c.snapGap, 999*ms)}
		c.polled.WholeFrames = true
		c.polled.RTT, c.polled.Valid = c.ping()
	}
}

func (m *match) step() {
	round := Round{Now: epoch.Add(m.now)}
	var present []*client
	for slot, c := range m.clients {
		// Until a poll has listed a player, the kernel has no rule and learns nothing.
		if c.connected && !c.polled.At.IsZero() {
			player := Player{Slot: slot, Addr: c.addr, Stamped: c.stamped, Ping: c.polled, Gap: c.snapGap}
			if c.Reason != "" {
				player.Samples = c.samples
			}
			round.Players = append(round.Players, player)
			present = append(present, c)
		}
		c.samples = nil
	}
	plan := m.balancer.Step(round)
	m.target = plan.Target
	for i, d := range plan.Decisions {
		if present[i].Added != d.Added {
			present[i].changes++
		}
		present[i].Decision = d
	}
	if m.always != nil {
		m.always()
	}
}

// trueRTTs returns the least and the greatest, manual lag aside.
func (m *match) trueRTTs() (least, most time.Duration) {
	var rtts []time.Duration
	for _, c := range m.clients {
		if c.connected {
			rtts = append(rtts, c.rtt+c.stamped-c.lag)
		}
	}
	return slices.Min(rtts), slices.Max(rtts)
}

// meanRTTs runs the match for a while, and returns each client's mean round trip and mean delay in that time.
func (m *match) meanRTTs(d time.Duration) (rtts, delays []time.Duration) {
	for _, c := range m.clients {
		c.roundTrips = average{}
		c.holds = average{}
	}
	m.run(d)
	for _, c := range m.clients {
		rtts = append(rtts, c.roundTrips.mean())
		delays = append(delays, c.holds.mean())
	}
	return rtts, delays
}

func (m *match) changes() (n int) {
	for _, c := range m.clients {
		n += c.changes
	}
	return n
}

var epoch = time.Date(2005, 6, 15, 0, 0, 0, 0, time.UTC)

func address(slot int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(slot + 1)}), 0)
}

// The figures are those of a real OpenArena server.
func TestTheSimulatedEngineReadsLikeARealOne(t *testing.T) {
	for fps, readings := range map[int]map[time.Duration]time.Duration{
		20:  {10: 48, 20: 48, 35: 48, 75: 98},
		40:  {10: 24, 20: 25, 35: 49},
		125: {20: 24, 35: 37, 75: 73, 150: 152},
	} {
		for rtt, want := range readings {
			var got time.Duration
			for seed := range uint64(20) { // a reading depends on how the client's frames fall
				m := newMatch(seed, fps, rtt*ms)
				m.run(3 * time.Second)
				reading, _ := m.clients[0].ping()
				got += reading / 20
			}
			if (got - want*ms).Abs() > 6*ms {
				t.Errorf("sv_fps %d at %d ms reads %s, want %d ms", fps, rtt, got, want)
			}
		}
	}
}
