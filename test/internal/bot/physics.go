package bot

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"evenping/test/internal/bot/quake3"
	"evenping/test/internal/bot/room"
)

// The game's physics, in its units and seconds.
const (
	runSpeed     = 320
	acceleration = 10 * runSpeed
	friction     = 6
	gravity      = 800
	eyeHeight    = 26
	chestHeight  = 4
	grenadeSpeed = 700
	grenadeLoft  = 0.2 // radians above the aim
)

func distance(a, b r3.Vec) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// replay predicts the bot's own position, from the commands that its snapshot does not show yet.
func replay(self quake3.Self, pending []quake3.Command, until time.Duration) r3.Vec {
	body := self.Body
	now := self.Commanded
	for _, c := range pending {
		body = extrapolate(steer(body, c, c.Time-now), c.Time-now)
		now = c.Time
	}
	return extrapolate(body, until-now).Position
}

// steer applies friction and the movement keys for the time d.
func steer(b quake3.Body, c quake3.Command, d time.Duration) quake3.Body {
	b.Velocity = r3.Scale(max(0, 1-friction*d.Seconds()), b.Velocity)
	if c.Forward != 0 || c.Right != 0 {
		sin, cos := math.Sincos(c.Yaw - math.Atan2(float64(c.Right), float64(c.Forward)))
		direction := r3.Vec{X: cos, Y: sin}
		gain := min(acceleration*d.Seconds(), max(0, runSpeed-r3.Dot(b.Velocity, direction)))
		b.Velocity = r3.Add(b.Velocity, r3.Scale(gain, direction))
	}
	return b
}

// extrapolate moves a body straight on along the floor, and lets it slide along walls.
func extrapolate(b quake3.Body, d time.Duration) quake3.Body {
	steps := 1 + d.Abs()/frame
	step := (d / steps).Seconds()
	for range steps {
		b.Position.X += step * b.Velocity.X
		if !room.Fits(b.Position) {
			b.Position.X -= step * b.Velocity.X
			b.Velocity.X = 0
		}
		b.Position.Y += step * b.Velocity.Y
		if !room.Fits(b.Position) {
			b.Position.Y -= step * b.Velocity.Y
			b.Velocity.Y = 0
		}
	}
	return b
}

// flight is about how long a grenade takes.
func flight(distance float64) time.Duration {
	return time.Duration(distance / grenadeSpeed * float64(time.Second))
}

// aim returns the view angles that hit the chest. A grenade needs an arc.
func aim(weapon quake3.Weapon, from, at r3.Vec) (pitch, yaw float64) {
	far := distance(from, at)
	up := at.Z + chestHeight - from.Z - eyeHeight
	if weapon == quake3.Grenades {
		t := flight(far).Seconds()
		pitch = grenadeLoft
		up += gravity * t * t / 2
	}
	return pitch - math.Atan2(up, far), math.Atan2(at.Y-from.Y, at.X-from.X)
}
