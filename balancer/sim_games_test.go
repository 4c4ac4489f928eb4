package balancer

import "time"

// game is a source of round trips with a kind of client.
type game struct {
	source, client string
	settings       Settings
	// serverRate is in frames a second.
	serverRate int
	prepare    func(*client)
}

var (
	onWire   = Settings{Source: Wire}
	onTCP    = Settings{Source: Wire, LateAcks: true, FromTraffic: true}
	onPing   = Settings{Source: Rcon}
	onEchoes = Settings{Source: ICMP}
)

func tuned(*client)       {}
func stock(c *client)     { c.sendGap = 33 * ms }
func stockFast(c *client) { c.sendGap = 40 * ms } // at 125 frames a second
func snaps5(c *client)    { c.snapGap = 200 * ms }
func locked(c *client)    { c.sendGap = 50 * ms }

func sendsEvery(gap time.Duration) func(*client) { return func(c *client) { c.sendGap = gap } }

func asked(every, frame, wobble time.Duration) func(*client) {
	return func(c *client) {
		c.acks = whenAsked
		c.askGap = every
		c.sendGap = frame
		c.wobble = wobble
	}
}

// asTeeworlds sends its input in some of the server's ticks.
func asTeeworlds(c *client) {
	asked(0, 20*ms, 2*ms)(c)
	c.idleFrames = 0.5
	c.rise = Rise{PerSecond: 10 * ms}
}

// asCube2 is nearly in step. Its server sends a ping up to 5 ms late, which shifts the wait as a late frame does.
func asCube2(c *client) {
	asked(500*ms, 16665*time.Microsecond, 5*ms)(c)
	c.rise = Rise{AfterSpike: true}
}

func tcpClient(answer ackBehaviour, frame time.Duration) func(*client) {
	return func(c *client) {
		c.acks = overTCP
		c.answer = answer
		c.sendGap = frame
		c.certain = c.rtt
	}
}

var games = []game{
	{"ranges", "tuned", Settings{}, 20, tuned},
	{"ranges", "stock", Settings{}, 20, stock},
	{"ranges", "25 a second", Settings{}, 20, stockFast},
	{"ranges", "in step at 20 Hz", Settings{}, 20, locked},
	{"ranges", "QuakeWorld", onWire, 80, sendsEvery(second / 80)},
	{"ranges", "Quake 2", onWire, 10, sendsEvery(16 * ms)},
	{"upper bounds", "at once", onWire, 40, asked(0, 0, 0)},
	{"upper bounds", "in step", onWire, 25, asked(0, 20*ms, 0)},
	{"upper bounds", "uneven frames", onWire, 25, asked(0, 20*ms, 8*ms)},
	{"upper bounds", "seldom", onWire, 20, asked(500*ms, 19667*time.Microsecond, 0)},
	{"upper bounds", "seldom and in step", onWire, 20, asked(500*ms, 16665*time.Microsecond, 0)},
	{"TCP", "Linux", onTCP, 10, tcpClient(asLinux, 0)},
	{"TCP", "by timer", onTCP, 10, tcpClient(byTimer, 0)},
	{"TCP", "in step", onTCP, 20, tcpClient(atOnce, 25*ms+time.Microsecond)},
	{"echoes", "at once", onEchoes, 10, asked(0, 0, 0)},
	{"game's ping", "rounded to 50 ms", onPing, 20, tuned},
	{"game's ping", "rounded to 8 ms", onPing, 125, tuned},
	{"game's ping", "smoothed", onPing, 20, func(c *client) { c.smoothsPing = true }},
}

// start has the game's clients at the given round trips.
func (g game) start(seed uint64, rtts ...time.Duration) *match {
	m := newMatch(seed, g.serverRate)
	g.settings.MaxPing = 150 * ms
	g.settings.MaxAdded = 150 * ms
	m.balancer = New(g.settings)
	for _, rtt := range rtts {
		g.join(m, rtt)
	}
	return m
}

func (g game) join(m *match, rtt time.Duration) *client {
	c := m.joinExact(rtt)
	g.prepare(c)
	c.nextSend = m.now + m.upTo(c.sendGap)
	return c
}
