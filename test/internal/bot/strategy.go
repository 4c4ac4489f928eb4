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
	reaction      = 200 * time.Millisecond // from seeing an opponent to firing
	aimError      = math.Pi / 180          // the aim's standard deviation
	minStrafeTime = 300 * time.Millisecond // between changes of direction
	maxStrafeTime = 1200 * time.Millisecond
	closeEnough   = 250
)

// A bot takes the next weapon with each life.
var weapons = []quake3.Weapon{quake3.Machinegun, quake3.Shotgun, quake3.Grenades}

// strategy turns snapshots into commands. Its durations are times on the server's clock.
type strategy struct {
	random *rand.Rand

	snapshot        *quake3.Snapshot
	epoch           time.Time     // when the server's clock began, to judge by the snapshots' arrival
	lag             time.Duration // by how much a command's time is past when the server carries it out
	lastCommandTime time.Duration
	pending         []quake3.Command // not yet in a snapshot

	lives     int
	opponent  int
	spottedAt time.Duration
	strafe    int
	nextTurn  time.Duration
}

// observe takes a snapshot in, and smooths the estimates of the server's clock and of the lag.
func (st *strategy) observe(s *quake3.Snapshot, now time.Time) {
	epoch := now.Add(-s.Time)
	if st.snapshot == nil {
		st.epoch = epoch
	} else if st.snapshot.Self.Alive && !s.Self.Alive {
		st.lives++
	}
	st.snapshot = s
	st.epoch = st.epoch.Add(epoch.Sub(st.epoch) / 4)
	// On average the last command had come half a tick before the snapshot.
	st.lag += (min(s.Time-s.Self.Commanded, time.Second) - tick/2 - st.lag) / 4
	st.pending = slices.DeleteFunc(st.pending, func(c quake3.Command) bool { return c.Time <= s.Self.Commanded })
}

func (st *strategy) decide(now time.Time, compensated bool) quake3.Command {
	if st.snapshot == nil {
		return quake3.Command{}
	}
	// Like a real client, it stays a frame behind the snapshots, and its time never goes back.
	st.lastCommandTime = max(st.lastCommandTime+time.Millisecond, (now.Sub(st.epoch) - frame).Truncate(time.Millisecond))
	c := quake3.Command{Time: st.lastCommandTime, Weapon: weapons[st.lives%len(weapons)], Fire: true} // firing respawns
	if st.snapshot.Self.Alive {
		st.fight(&c, compensated)
	} else {
		st.opponent = -1
	}
	st.pending = append(st.pending, c)
	return c
}

// fight fills in the movement, and aims where the opponent will be when the server tests the shot.
func (st *strategy) fight(c *quake3.Command, compensated bool) {
	self := replay(st.snapshot.Self, st.pending, c.Time)
	if c.Time >= st.nextTurn {
		st.strafe = 2*st.random.IntN(2) - 1
		st.nextTurn = c.Time + minStrafeTime + time.Duration(st.random.Int64N(int64(maxStrafeTime-minStrafeTime)))
	}
	c.Right = st.strafe

	opponent, found := st.chooseOpponent(self, c.Time)
	if !found { // the middle has the best view
		c.Yaw = math.Atan2(-self.Y, -self.X)
		c.Forward = 1
		c.Fire = false
		return
	}
	if distance(self, opponent.Position) > closeEnough {
		c.Forward = 1
	}
	// The server judges a bullet by its world of a frame ago, or with compensation by the command's time.
	hitTestTime := c.Time + st.lag - frame
	switch {
	case c.Weapon == quake3.Grenades:
		hitTestTime += flight(distance(self, opponent.Position))
	case compensated:
		hitTestTime = c.Time
	}
	c.Pitch, c.Yaw = aim(c.Weapon, self, extrapolate(opponent, hitTestTime-st.snapshot.Time).Position)
	c.Pitch += aimError * st.random.NormFloat64()
	c.Yaw += aimError * st.random.NormFloat64()
	c.Fire = c.Time-st.spottedAt >= reaction
}

// chooseOpponent stays with an opponent while they are in sight, and then takes the nearest who is.
func (st *strategy) chooseOpponent(self r3.Vec, now time.Duration) (nearest quake3.Body, found bool) {
	for _, other := range st.snapshot.Others {
		switch {
		case !room.InSight(self, other.Position):
		case other.Slot == st.opponent:
			return other, true
		case !found || distance(self, other.Position) < distance(self, nearest.Position):
			nearest = other
			found = true
		}
	}
	st.opponent = -1
	st.spottedAt = now
	if found {
		st.opponent = nearest.Slot
	}
	return nearest, found
}
