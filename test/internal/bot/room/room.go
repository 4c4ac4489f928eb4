// Package room is the bots' map: one flat, square hall with four pillars and nothing to pick up.
// It is the same from every side, and needs no path-finding.
package room

import (
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
)

// Sizes in the game's units. A player is 30 wide and 56 tall, and runs 320 a second.
const (
	half        = 512
	height      = 256
	thickness   = 64
	pillarAt    = 192
	pillarHalf  = 32
	playerHalf  = 15
	spawnSpread = 176
)

func box(x, y, z, halfX, halfY, halfZ float64) r3.Box {
	return r3.NewBox(x-halfX, y-halfY, z-halfZ, x+halfX, y+halfY, z+halfZ)
}

var pillars, shell = func() (pillars, shell []r3.Box) {
	const outer = half + 2*thickness
	const middle = height / 2
	for _, side := range []float64{-1, 1} {
		pillars = append(pillars,
			box(side*pillarAt, pillarAt, middle, pillarHalf, pillarHalf, middle),
			box(side*pillarAt, -pillarAt, middle, pillarHalf, pillarHalf, middle))
		shell = append(shell,
			box(side*(half+thickness), 0, middle, thickness, outer, middle),
			box(0, side*(half+thickness), middle, outer, thickness, middle),
			box(0, 0, middle+side*(middle+thickness), outer, outer, thickness))
	}
	return pillars, shell
}()

// InSight reports whether no pillar stands between two points.
func InSight(a, b r3.Vec) bool {
	d := r3.Sub(b, a)
	return !slices.ContainsFunc(pillars, func(p r3.Box) bool {
		x0 := (p.Min.X - a.X) / d.X
		x1 := (p.Max.X - a.X) / d.X
		y0 := (p.Min.Y - a.Y) / d.Y
		y1 := (p.Max.Y - a.Y) / d.Y
		return max(min(x0, x1), min(y0, y1), 0) < min(max(x0, x1), max(y0, y1), 1)
	})
}

// Fits reports whether a player can stand at a point.
func Fits(at r3.Vec) bool {
	return max(at.X, -at.X, at.Y, -at.Y) <= half-playerHalf && !slices.ContainsFunc(pillars, func(p r3.Box) bool {
		d := r3.Sub(at, p.Center())
		return max(d.X, -d.X, d.Y, -d.Y) < pillarHalf+playerHalf
	})
}

// spawns are a grid of 36 points, enough for a full server.
func spawns() (points []r3.Vec) {
	for i := range 36 {
		points = append(points, r3.Vec{X: (float64(i%6) - 2.5) * spawnSpread, Y: (float64(i/6) - 2.5) * spawnSpread, Z: 25})
	}
	return points
}
