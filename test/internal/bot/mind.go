package bot

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"evenping/test/internal/bot/quake3"
	"evenping/test/internal/bot/room"
)

// How a bot plays. None of it depends on the delay.
const (
	reaction    = 200 * time.Millisecond // from seeing an opponent to firing
	tremor      = math.Pi / 180          // the aim's standard deviation
	leastStride = 300 * time.Millisecond // between changes of direction
	mostStride  = 1200 * time.Millisecond
	closeEnough = 250
)

// A bot takes the next weapon with each life.
var weapons = []quake3.Weapon{quake3.Machinegun, quake3.Shotgun, quake3.Grenades}

// mind turns snapshots into commands. Its durations are times on the server's clock.
type mind struct {
	luck *rand.Rand

	seen    *quake3.Snapshot
	epoch   time.Time     // when the server's clock began, to judge by the snapshots' arrival
	lag     time.Duration // by how much a command's time is past when the server carries it out
	last    time.Duration
	pending []quake3.Command // not yet in a snapshot

	lives    int
	opponent int
	noticed  time.Duration
	sidestep int
	turnAt   time.Duration
}

func (m *mind) see(s *quake3.Snapshot, now time.Time) {
	epoch := now.Add(-s.Time)
	if m.seen == nil {
		m.epoch = epoch
	} else if m.seen.Self.Alive && !s.Self.Alive {
		m.lives++
	}
	m.seen = s
	m.epoch = m.epoch.Add(epoch.Sub(m.epoch) / 4)
	// On average the last command had come half a tick before the snapshot.
	m.lag += (min(s.Time-s.Self.Commanded, time.Second) - tick/2 - m.lag) / 4
	m.pending = slices.DeleteFunc(m.pending, func(c quake3.Command) bool { return c.Time <= s.Self.Commanded })
}

func (m *mind) decide(now time.Time, compensated bool) quake3.Command {
	if m.seen == nil {
		return quake3.Command{}
	}
	// Like a real client, it stays a frame behind the snapshots, and its time never goes back.
	m.last = max(m.last+time.Millisecond, (now.Sub(m.epoch) - frame).Truncate(time.Millisecond))
	c := quake3.Command{Time: m.last, Weapon: weapons[m.lives%len(weapons)], Fire: true} // firing respawns
	if m.seen.Self.Alive {
		m.fight(&c, compensated)
	} else {
		m.opponent = -1
	}
	m.pending = append(m.pending, c)
	return c
}

func (m *mind) fight(c *quake3.Command, compensated bool) {
	self := replay(m.seen.Self, m.pending, c.Time)
	if c.Time >= m.turnAt {
		m.sidestep = 2*m.luck.IntN(2) - 1
		m.turnAt = c.Time + leastStride + time.Duration(m.luck.Int64N(int64(mostStride-leastStride)))
	}
	c.Right = m.sidestep

	opponent, found := m.choose(self, c.Time)
	if !found { // the middle has the best view
		c.Yaw, c.Forward, c.Fire = math.Atan2(-self.Y, -self.X), 1, false
		return
	}
	if distance(self, opponent.Position) > closeEnough {
		c.Forward = 1
	}
	// The server judges a bullet by its world of a frame ago, or with compensation by the command's time.
	judged := c.Time + m.lag - frame
	switch {
	case c.Weapon == quake3.Grenades:
		judged += flight(distance(self, opponent.Position))
	case compensated:
		judged = c.Time
	}
	c.Pitch, c.Yaw = aim(c.Weapon, self, coast(opponent, judged-m.seen.Time).Position)
	c.Pitch += tremor * m.luck.NormFloat64()
	c.Yaw += tremor * m.luck.NormFloat64()
	c.Fire = c.Time-m.noticed >= reaction
}

// choose stays with an opponent while they are in sight, and then takes the nearest who is.
func (m *mind) choose(self r3.Vec, now time.Duration) (nearest quake3.Body, found bool) {
	for _, other := range m.seen.Others {
		switch {
		case !room.InSight(self, other.Position):
		case other.Slot == m.opponent:
			return other, true
		case !found || distance(self, other.Position) < distance(self, nearest.Position):
			nearest, found = other, true
		}
	}
	if m.opponent, m.noticed = -1, now; found {
		m.opponent = nearest.Slot
	}
	return nearest, found
}
