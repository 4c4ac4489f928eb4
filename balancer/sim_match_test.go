package balancer

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"evenping/test/trace"
)

// The files sim_*_test.go simulate a server, the kernel, the lines and the clients, packet by packet.

const (
	ms     = time.Millisecond
	second = time.Second
)

// match is a server with its agent. It goes a server frame at a time.
type match struct {
	rng   *rand.Rand
	frame time.Duration
	// interval is the time between polls.
	interval time.Duration
	clients  []*client
	balancer *Balancer
	// broken makes the kernel stamp packets and not hold them.
	broken bool
	// queue, on a full link, is the most that a packet waits. One in 20 is then sent again.
	queue time.Duration
	// always, if set, is called after every round.
	always func()
	// sending, if set, is called for each of the server's packets.
	sending func(to *client, hold time.Duration)

	now, lastPoll, lastRound time.Duration
	target                   time.Duration
}

// newMatch balances on a Quake 3 server's pings.
func newMatch(seed uint64, fps int, rtts ...time.Duration) *match {
	m := &match{
		rng: rand.New(rand.NewPCG(seed, 0)), frame: second / time.Duration(fps), interval: 2 * second,
		balancer: New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms, Source: Rcon}),
	}
	for _, rtt := range rtts {
		m.join(rtt)
	}
	return m
}

// newWireMatch balances on what it likes best, at Quake 3's default of 20 frames a second.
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

// join adds a tuned Quake 3 client: every snapshot, and 125 packets a second.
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
		if m.now >= m.lastPoll+m.interval {
			m.lastPoll += m.interval
			m.poll()
		}
		if m.now >= m.lastRound+second {
			m.lastRound += second
			m.step()
			for _, f := range each {
				f()
			}
		}
	}
}

func (m *match) tick(c *client) {
	wanted := c.Added + c.lag
	if c.Limited {
		wanted = min(wanted, c.Limit)
	}
	c.stamped += clamp(wanted-c.stamped, -m.frame/8, m.frame/8)
	if c.rise.AfterSpike {
		c.stamped = max(c.stamped, wanted)
	}
	c.playUntil(m.now)
	for ; len(c.up) > 0 && c.up[0].at < m.now; c.up = c.up[1:] {
		c.timeAnswer(c.up[0], m.now-m.frame)
	}
	if m.now >= c.nextSnap {
		m.send(c)
	}
}

// send is the server's next packet to a client, and what the kernel does with it.
func (m *match) send(c *client) {
	c.seq++
	c.nextSnap = m.now + c.snapGap
	c.sent[c.seq%32] = m.now
	c.acked[c.seq%32] = 0

	asks := m.now >= c.nextAsk
	if asks {
		c.nextAsk = m.now + c.askGap
	}
	startsMove := asks && c.order.Shift != 0
	if startsMove {
		c.shift = c.order.Shift
		c.movingUntil = m.now + c.order.For
		c.order = Move{}
	}
	hold := c.stamped
	moved := m.now <= c.movingUntil
	if moved {
		hold = max(0, hold+c.shift)
		c.lastMoved = c.seq
	}
	hold = max(hold, c.departed[(c.seq-1)%64]-m.now) // no packet overtakes another
	if startsMove && c.otherBefore > 0 {
		hold = max(hold, c.stamped-c.otherBefore)
	}
	c.departed[c.seq%64] = m.now + hold
	c.wasMoved[c.seq%64] = moved
	if m.broken {
		hold = 0
	}
	c.holds.add(hold)
	if m.sending != nil {
		m.sending(c, hold)
	}
	if c.probed || moved {
		c.moved++
	}

	entry := m.now + hold
	if m.queue > 0 {
		entry += m.queue/3 + m.upTo(m.queue*2/3)
		if m.rng.IntN(20) == 0 {
			c.resent++
		}
	}
	c.enter(&c.down, message{sent: m.now, at: entry, seq: c.seq, asks: asks})
}

func (m *match) poll() {
	for _, c := range m.clients {
		c.polled = c.reportedPing()
		c.polled.At = epoch.Add(m.now)
	}
}

func (m *match) step() {
	round := Round{Now: epoch.Add(m.now)}
	var present []*client
	for slot, c := range m.clients {
		// Until a poll has listed a player, the kernel has no rule and learns nothing.
		if c.connected && !c.polled.At.IsZero() {
			round.Players = append(round.Players, m.playerOf(slot, c))
			present = append(present, c)
		}
		c.samples = nil
		c.movedSamples = nil
		c.resent = 0
	}
	plan := m.balancer.Step(round)
	m.target = plan.Target
	for i, d := range plan.Decisions {
		c := present[i]
		if c.Added != d.Added {
			c.changes++
		}
		c.Decision = d
		c.order = d.Move
		c.probed = d.Added != m.balancer.players[i].given
	}
	if m.always != nil {
		m.always()
	}
}

// playerOf is what the agent knows of a client.
func (m *match) playerOf(slot int, c *client) Player {
	player := Player{
		Slot: slot, Addr: c.addr, Stamped: c.stamped, Ping: c.polled, Gap: c.snapGap,
		UpperBoundsOnly: c.acks == whenAsked, Certain: c.certain, Resent: c.resent,
		Lag: c.lag, Rise: c.rise, Opened: c.opened, Handshake: c.handshake, Checks: c.checks,
	}
	switch {
	case c.Reason == "":
	case m.balancer.settings.Source == ICMP:
		player.Samples = c.echo(m.now)
	default:
		player.Samples = slices.Concat(c.samples, c.movedSamples)
	}
	return player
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
// A round trip is the range from the mean without the top and bottom tenth to the mean of all.
func (m *match) meanRTTs(d time.Duration) (rtts []Range, delays []time.Duration) {
	for _, c := range m.clients {
		c.roundTrips = nil
		c.holds = average{}
	}
	m.run(d)
	for _, c := range m.clients {
		means := []time.Duration{trace.TrimmedMean(c.roundTrips), meanOf(c.roundTrips)}
		rtts = append(rtts, Range{Low: slices.Min(means), High: slices.Max(means)})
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
				reading, _ := m.clients[0].quakePing()
				got += reading / 20
			}
			if (got - want*ms).Abs() > 6*ms {
				t.Errorf("sv_fps %d at %d ms reads %s, want %d ms", fps, rtt, got, want)
			}
		}
	}
}
