package balancer

import "time"

// Source is where round trips come from.
type Source string

const (
	// Auto is Wire while that is fresh and plausible for half the players, and otherwise Rcon.
	Auto Source = "auto"
	// Rcon is the ping that the game reports.
	Rcon Source = "rcon"
	// Wire is round trips timed in the kernel.
	Wire Source = "wire"
)

const (
	// The longest that a client waits before it acknowledges: 15 packets a second.
	longestWait = 67 * time.Millisecond
	// Longer than either source takes to follow a change.
	doubtLimit = 20 * time.Second
)

// sighting is a Player as of one Round.
type sighting struct {
	Player
	now, asked instant // the Round's and the Ping's
	faulty     bool
}

// estimate is what a source concludes about a player. The policies see nothing else.
type estimate struct {
	source Source // empty if nothing is known
	base   time.Duration
	// Where base is uncertain, only low may raise the target, and the
	// player's own delay is chosen for high. So neither overshoots.
	low, high time.Duration
	// tainted says that the estimate may hold some of the automatic delay, or of a full link's queue.
	tainted bool
	// deaf says that the round trip does not answer to the delay.
	deaf bool
}

// estimate picks one source for the whole match, since the two have different biases.
func (b *Balancer) estimate(round Round, present []*track) {
	var timed, untimed int
	if b.settings.LateAcks {
		b.losses.observe(b.now, round.Players, present)
	}
	for i, t := range present {
		p := sighting{round.Players[i], b.now, b.instant(round.Players[i].Ping.At), round.Faulty}
		if b.settings.LateAcks {
			p.Samples = t.stream.observe(&p, &t.wire, b.losses.congested)
			t.idle = !t.stream.playing
		}
		t.ping.observe(&p, t.added > 0)
		if b.settings.Source != Rcon {
			t.wire.observe(&p)
		}
		if b.settings.Source != Rcon && b.settings.Source != Wire {
			t.crossCheck(&p)
		}
		if t.timed() {
			timed++
		} else if t.ping.known {
			untimed++
		}
	}
	for i, t := range present {
		switch {
		case b.settings.LateAcks:
			t.estimate = t.wire.plainEstimate()
			t.tainted = b.losses.congested // a base that is too high cannot be found out then
		case b.settings.Source == Wire:
			t.estimate = t.wire.estimate()
		case timed == 0 || timed < untimed:
			t.estimate = t.ping.estimate()
		case t.timed():
			t.estimate = t.wire.estimate()
		default:
			// Among true round trips, a ping counts for the least that it can mean.
			t.estimate = t.ping.estimate()
			t.low = max(0, t.low-round.Players[i].Ping.Step-longestWait)
		}
	}
}

// timed is true from the first sample on, so that a newcomer does not begin on the game's ping.
func (t *track) timed() bool {
	return t.wire.heard != never && (t.doubted == never || t.seen.since(t.doubted) < doubtLimit)
}

// crossCheck doubts wire samples that the game's own ping rules out.
func (t *track) crossCheck(p *sighting) {
	wire, ping := t.wire.estimate(), t.ping.estimate()
	both := wire.source != "" && ping.source != "" && !p.Guessed && wire.high+p.Stamped+p.Ping.Step < p.Ping.Limit
	margin := p.Ping.Step + 10*time.Millisecond
	if !both || wire.low <= ping.high+margin && wire.high >= ping.low-margin-longestWait {
		t.doubted = never
	} else if t.doubted == never {
		t.doubted = p.now
	}
}
