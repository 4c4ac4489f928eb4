package balancer

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"evenping/test/trace"
)

// acking is when a client acknowledges the server's packets.
type acking int

const (
	// withEachPacket names the newest one in each of the client's own, as the Quake family does.
	withEachPacket acking = iota
	// whenAsked answers in the client's next frame, or at once if it has no frames.
	whenAsked
	// overTCP is like whenAsked, and may then wait some more.
	overTCP
)

// ackBehaviour returns how long a TCP client waits before it acknowledges, and how it does.
type ackBehaviour func(*rand.Rand) (time.Duration, Ack)

func atOnce(*rand.Rand) (time.Duration, Ack)   { return 0, BareOfOne }
func byTimer(*rand.Rand) (time.Duration, Ack)  { return 40 * ms, BareOfOne }
func inPairs(*rand.Rand) (time.Duration, Ack)  { return 15 * ms, BareOfMany }
func withData(*rand.Rand) (time.Duration, Ack) { return 17 * ms, Carried }

// everySecond is how Windows acknowledges a game that sends many messages a second.
func everySecond(*rand.Rand) (time.Duration, Ack) { return 0, BareOfMany }

func asLinux(rng *rand.Rand) (time.Duration, Ack) {
	switch rng.IntN(4) {
	case 0:
		return atOnce(rng)
	case 1, 2:
		return byTimer(rng)
	}
	return upTo(rng, 40*ms), Carried
}

// message is a packet on its way. One from the client has the number of the packet that it acknowledges, or 0.
type message struct {
	sent, at time.Duration
	seq      int
	asks     bool
	ack      Ack
}

type average struct {
	sum   time.Duration
	count int
}

func (a *average) add(d time.Duration) {
	a.sum += d
	a.count++
}

func (a *average) mean() time.Duration { return a.sum / time.Duration(max(1, a.count)) }

func meanOf(durations []time.Duration) time.Duration {
	var a average
	for _, d := range durations {
		a.add(d)
	}
	return a.mean()
}

// client is a player with their line. Tests change its settings as they go.
type client struct {
	addr        netip.AddrPort
	rtt, jitter time.Duration
	loss        float64
	// varying, if set, adds to the round trip.
	varying *trace.Trace

	// The server sends a packet every snapGap, and asks for an acknowledgement at most every askGap.
	// The client has a frame every sendGap, up to wobble late.
	snapGap, askGap, sendGap, wobble time.Duration
	// exact keeps the frames' period to the microsecond, as real engines do.
	exact bool
	// idleFrames is the share of frames in which the client neither reads nor sends.
	idleFrames float64

	acks   acking
	answer ackBehaviour
	// onlyPairs leaves every second packet without an acknowledgement of its own.
	onlyPairs bool
	// checks is as in Player.
	checks bool
	// certain is the round trip of a TCP handshake, or 0.
	certain time.Duration
	// smoothsPing has the game report the true round trip, rather than a Quake server's ping.
	smoothsPing bool

	lag               time.Duration
	silent, connected bool
	// untimed hides the client's packets from the kernel, and skew falsifies them.
	untimed bool
	skew    time.Duration
	// counter makes the samples those of a number that the client sends regardless of our delay.
	counter bool
	// otherBefore, if not 0, is how long before each numbered packet the server sends another, such as one with speech.
	otherBefore time.Duration

	Decision
	stamped time.Duration
	changes int
	// rise and opened are as in Player, and handshake is the round trip of the connection's first packets.
	rise      Rise
	opened    time.Time
	handshake time.Duration

	// order is the move that waits for a packet to start with, and the packets up to movingUntil have shift.
	order              Move
	shift, movingUntil time.Duration
	// probed says that the delay is changed for measuring, and moved counts the packets that were moved for that.
	probed bool
	moved  int
	// These are the packets' true round trips, and the part of those for which we held them.
	roundTrips []time.Duration
	holds      average
	smoothed   time.Duration

	noise                       *rand.Rand
	down, up                    []message
	seq, received               int
	nextSnap, nextAsk, nextSend time.Duration
	sent, acked                 [32]time.Duration
	polled                      Ping

	departed     [64]time.Duration
	wasMoved     [64]bool
	lastPacket   message
	samples      []Sample
	lastMoved    int
	movedSamples []Sample
	resent       int
}

// enter puts a packet into one way of the line, at the packet's time.
func (c *client) enter(way *[]message, packet message) {
	packet.at = c.arrival(*way, packet.at, upTo(c.noise, c.jitter)-c.jitter/2)
	if c.noise.Float64() >= c.loss && !c.silent {
		*way = append(*way, packet)
	}
}

// arrival is when a packet comes out of one way of the line, which keeps packets in order.
func (c *client) arrival(way []message, entry, jitter time.Duration) time.Duration {
	at := entry + (c.rtt+c.varying.At(entry))/2 + jitter
	if len(way) > 0 {
		at = max(at, way[len(way)-1].at)
	}
	return at
}

// playUntil runs the client's frames.
func (c *client) playUntil(now time.Duration) {
	if c.sendGap == 0 {
		for len(c.down) > 0 && c.down[0].at < now {
			c.playFrame(c.down[0].at)
		}
		return
	}
	for c.nextSend < now {
		if c.idleFrames == 0 || c.noise.Float64() >= c.idleFrames {
			c.playFrame(c.nextSend + upTo(c.noise, c.wobble))
		}
		c.nextSend += c.sendGap
		if !c.exact && c.noise.IntN(10) == 0 {
			c.nextSend += ms // a late frame, so the client slowly shifts against the server
		}
	}
}

func (c *client) playFrame(now time.Duration) {
	asked := 0
	for ; len(c.down) > 0 && c.down[0].at <= now; c.down = c.down[1:] {
		packet := c.down[0]
		c.received = packet.seq
		c.timeRoundTrip(packet)
		if packet.asks && (!c.onlyPairs || packet.seq%2 == 0) {
			asked = packet.seq
		}
	}
	switch {
	case c.acks == withEachPacket:
		c.enter(&c.up, message{at: now, seq: c.received})
	case asked == 0:
	case c.acks == whenAsked:
		c.enter(&c.up, message{at: now, seq: asked})
	default:
		wait, ack := c.answer(c.noise)
		c.enter(&c.up, message{at: now + wait, seq: asked, ack: ack})
	}
}

// timeRoundTrip answers a packet at once, with one that the server ignores.
func (c *client) timeRoundTrip(packet message) {
	var ahead []message
	if c.varying != nil && c.acks != overTCP {
		ahead = c.up
	}
	back := c.arrival(ahead, packet.at, 0)
	if c.varying != nil {
		c.up = append(c.up, message{at: back}) // it can hold up the packets behind it
	}
	rtt := back - packet.sent
	c.roundTrips = append(c.roundTrips, rtt)
	c.smoothed += (rtt - c.smoothed) / time.Duration(min(c.received, 8))
}

// timeAnswer is what the server and the kernel make of a client's packet.
func (c *client) timeAnswer(packet message, frameTime time.Duration) {
	if packet.seq == 0 {
		return
	}
	// In the Quake engine each packet overwrites the time, with that of the last frame.
	c.acked[packet.seq%32] = frameTime
	previous := c.lastPacket
	c.lastPacket = packet

	afterSilence := c.acks == withEachPacket && packet.at-previous.at >= second
	if packet.seq <= previous.seq || afterSilence || c.seq-packet.seq >= 64 || c.untimed {
		return
	}
	sample := c.sampleOf(packet.seq, previous, packet)
	if c.acks == withEachPacket {
		sample.Skipped = uint8(min(packet.seq-previous.seq-1, 15))
	}
	if last := c.lastMoved; c.acks != overTCP && previous.seq < last && last < packet.seq {
		c.movedSamples = append(c.movedSamples, c.sampleOf(last, previous, packet)) // it has slipped
	}
	if sample.Moved {
		c.movedSamples = append(c.movedSamples, sample)
		return
	}
	c.samples = append(lastOf(c.samples, 31), sample)
}

// sampleOf times a server's packet, which the client's previous packet did not acknowledge, and this one does.
func (c *client) sampleOf(seq int, previous, answer message) Sample {
	departed := c.departed[seq%64] - c.skew
	if c.counter {
		departed += c.stamped // the answer does not come later with it
	}
	sample := Sample{Most: answer.at - departed, Ack: answer.ack, Moved: c.wasMoved[seq%64]}
	if c.acks != whenAsked {
		sample.Least = previous.at - departed
	}
	return sample
}

// echo is the answer to an echo request, which is never held.
func (c *client) echo(now time.Duration) []Sample {
	if c.silent || c.noise.Float64() < 2*c.loss {
		return nil
	}
	there := c.arrival(nil, now-second, upTo(c.noise, c.jitter)-c.jitter/2)
	back := c.arrival(nil, there, upTo(c.noise, c.jitter)-c.jitter/2)
	return []Sample{{Most: back - (now - second)}}
}

func (c *client) reportedPing() Ping {
	switch {
	case c.smoothsPing:
		return Ping{Valid: c.smoothed > 0, RTT: c.smoothed.Round(ms), Window: 3 * second, Step: 2 * ms, Limit: 999 * ms}
	case c.acks != withEachPacket:
		return Ping{}
	}
	ping := Ping{Window: 32 * c.snapGap, Step: c.snapGap, Limit: min(32*c.snapGap, 999*ms), WholeFrames: true}
	ping.RTT, ping.Valid = c.quakePing()
	return ping
}

// quakePing is the mean of the acknowledged snapshots among the last 32.
func (c *client) quakePing() (time.Duration, bool) {
	var pings average
	for i, acked := range c.acked {
		if acked > 0 {
			pings.add(acked - c.sent[i])
		}
	}
	return pings.mean().Truncate(ms), pings.count > 0 && pings.mean() < 999*ms
}
