package balancer

import (
	"math/rand/v2"
	"slices"
	"time"
)

// This is a model of two ends of ENet 1.3.17, as docs/dev/transports.md describes it.

const fullThrottle = 32

// throttle counts in whole milliseconds.
type throttle struct {
	level               int
	smoothed, deviation int
	// The reference is that of the last 5 s, and next gathers the one that follows.
	reference, next struct{ lowest, deviation int }
	referenceAt     time.Duration
}

func (t *throttle) time(roundTrip, now time.Duration) {
	rtt := max(1, int(roundTrip/ms))
	if t.smoothed == 0 {
		t.smoothed, t.deviation = rtt, (rtt+1)/2
		t.next.lowest = rtt
		t.referenceAt = -time.Hour
	} else {
		t.judge(rtt)
		off := rtt - t.smoothed
		t.deviation += max(off, -off)/4 - t.deviation/4
		t.smoothed += off / 8
	}

	t.next.lowest = min(t.next.lowest, t.smoothed)
	t.next.deviation = max(t.next.deviation, t.deviation)
	if now-t.referenceAt >= 5*second {
		t.reference = t.next
		t.referenceAt = now
		t.next.lowest, t.next.deviation = t.smoothed, t.deviation
	}
}

func (t *throttle) judge(rtt int) {
	switch {
	case t.reference.deviation >= t.reference.lowest:
		t.level = fullThrottle
	case rtt <= t.reference.lowest:
		t.level = min(t.level+2, fullThrottle)
	case rtt > t.reference.lowest+2*t.reference.deviation:
		t.level = max(t.level-2, 0)
	}
}

// enetPing is also what its acknowledgement repeats.
type enetPing struct {
	number int
	sentAt time.Duration
}

type enetPacket struct {
	arrivesAt time.Duration
	ping      enetPing
	acks      []enetPing
	updates   int
}

// enetLoop is how one end of a game runs.
type enetLoop struct {
	frame, updateGap time.Duration
	// wobble is how late a frame can be, beyond a timer's usual error.
	wobble time.Duration
	// wakes says that a packet ends the wait for the next frame.
	wakes bool
}

type enetEnd struct {
	enetLoop
	throttle             throttle
	frameAt, wakesAt     time.Duration
	updateAt, answeredAt time.Duration
	offered              int
	// ping awaits its answer for the timeout, if that is not 0.
	ping    enetPing
	timeout time.Duration
	inbox   []enetPacket
	// delivered has the time at which each of this end's updates arrived.
	delivered []time.Duration
}

func (e *enetEnd) nextRun() time.Duration {
	if e.wakes && len(e.inbox) > 0 {
		return min(e.wakesAt, e.inbox[0].arrivesAt)
	}
	return e.wakesAt
}

// run is one turn of the game's loop. It returns what the end sends.
func (e *enetEnd) run(now time.Duration) (out enetPacket) {
	clock := now.Truncate(ms)
	if e.timeout > 0 && clock-e.ping.sentAt >= e.timeout { // before it reads
		e.timeout *= 2
		e.ping.sentAt = clock
		out.ping = e.ping
	}
	for ; len(e.inbox) > 0 && e.inbox[0].arrivesAt <= now; e.inbox = e.inbox[1:] {
		for _, ack := range e.inbox[0].acks {
			e.throttle.time(clock-ack.sentAt, clock)
			e.answeredAt = clock
			if ack.number == e.ping.number {
				e.timeout = 0
			}
		}
		if ping := e.inbox[0].ping; ping.number > 0 {
			out.acks = append(out.acks, ping)
		}
	}

	if e.timeout == 0 && clock-e.answeredAt >= second/2 {
		e.timeout = time.Duration(e.throttle.smoothed+4*e.throttle.deviation) * ms
		if e.ping.number == 0 {
			e.timeout = second / 2
		}
		e.ping = enetPing{number: e.ping.number + 1, sentAt: clock}
		out.ping = e.ping
	}

	for ; e.updateGap > 0 && e.updateAt <= now; e.updateAt += e.updateGap {
		e.offered++
		if e.offered*7%fullThrottle <= e.throttle.level {
			out.updates++
		}
	}
	return out
}

// share forgives one update, which may fall on either side of an edge.
func (e *enetEnd) share(from, to time.Duration) float64 {
	if e.updateGap == 0 {
		return 1
	}
	first, _ := slices.BinarySearch(e.delivered, from)
	end, _ := slices.BinarySearch(e.delivered, to)
	return float64(end-first+1) / float64((to-from+e.updateGap/2)/e.updateGap)
}

// enetConnection is a player's line, with what the kernel does on it.
type enetConnection struct {
	server, client enetEnd
	random         *rand.Rand
	rtt, jitter    time.Duration
	openedAt       time.Duration

	Decision
	// order is the move that waits for a ping to start with, and the packets up to movingUntil have shift.
	order              Move
	shift, movingUntil time.Duration
	lastDeparture      time.Duration
	pings              map[enetPing]departure
	answers            []enetAnswer
}

type departure struct {
	at    time.Duration
	moved bool
}

type enetAnswer struct {
	at     time.Duration
	sample Sample
}

func (c *enetConnection) newEnd(loop enetLoop) enetEnd {
	at := c.openedAt + c.upTo(loop.frame)
	return enetEnd{enetLoop: loop, throttle: throttle{level: fullThrottle}, frameAt: at, wakesAt: at, updateAt: at - 2*ms}
}

func (c *enetConnection) upTo(most time.Duration) time.Duration {
	return time.Duration(c.random.Float64() * float64(most))
}

// stall is mostly 0. In some 3 s there is one, of 5 ms on average.
func (c *enetConnection) stall(within time.Duration) time.Duration {
	if c.upTo(3*second) > within {
		return 0
	}
	return time.Duration(c.random.ExpFloat64() * float64(5*ms))
}

func (c *enetConnection) playUntil(end time.Duration) {
	for {
		from, to := &c.server, &c.client
		if to.nextRun() < from.nextRun() {
			from, to = to, from
		}
		now := from.nextRun()
		if now > end {
			return
		}
		packet := from.run(now)
		for from.frameAt <= now {
			from.frameAt += from.frame
		}
		from.wakesAt = from.frameAt + c.upTo(ms/3+from.wobble) + c.stall(from.frame)
		if packet.ping.number > 0 || len(packet.acks) > 0 || packet.updates > 0 {
			c.send(packet, from, to, now)
		}
	}
}

func (c *enetConnection) send(packet enetPacket, from, to *enetEnd, now time.Duration) {
	if from == &c.server {
		now = c.hold(packet, now)
	}
	packet.arrivesAt = now + c.rtt/2 + c.upTo(c.jitter/2)
	if len(to.inbox) > 0 {
		packet.arrivesAt = max(packet.arrivesAt, to.inbox[len(to.inbox)-1].arrivesAt)
	}
	to.inbox = append(to.inbox, packet)
	for range packet.updates {
		from.delivered = append(from.delivered, packet.arrivesAt)
	}
	if to == &c.server {
		c.timeAnswers(packet)
	}
}

// hold returns when one of the server's packets leaves.
func (c *enetConnection) hold(packet enetPacket, now time.Duration) time.Duration {
	isPing := packet.ping.number > 0
	if isPing && c.order.Shift != 0 && now > c.movingUntil {
		c.shift = c.order.Shift
		c.movingUntil = now + c.order.For
		c.order = Move{}
	}
	hold := c.Added
	moved := now <= c.movingUntil
	if moved {
		hold = max(0, hold+c.shift)
	}
	c.lastDeparture = max(c.lastDeparture, now+hold)
	if isPing {
		c.pings[packet.ping] = departure{at: c.lastDeparture, moved: moved}
	}
	return c.lastDeparture
}

func (c *enetConnection) timeAnswers(packet enetPacket) {
	for _, ack := range packet.acks {
		ping := c.pings[ack]
		delete(c.pings, ack)
		sample := Sample{Most: packet.arrivesAt - ping.at, Moved: ping.moved}
		c.answers = append(c.answers, enetAnswer{at: packet.arrivesAt, sample: sample})
	}
}

// takeSamples returns those of the answers that have arrived.
func (c *enetConnection) takeSamples(now time.Duration) (samples []Sample) {
	for ; len(c.answers) > 0 && c.answers[0].at <= now; c.answers = c.answers[1:] {
		samples = append(samples, c.answers[0].sample)
	}
	return samples
}

// kept is the share of updates in the worse direction.
func (c *enetConnection) kept(from, to time.Duration) float64 {
	return min(c.server.share(from, to), c.client.share(from, to))
}
