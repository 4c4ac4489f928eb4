package balancer

import (
	"math"
	"time"
)

// Ramp is how a delay gets to a new value.
type Ramp string

const (
	// Immediate leaves it to the kernel, which is as fast as is possible without reordering.
	Immediate Ramp = "immediate"
	// Linear moves by Settings.RampRate each second.
	Linear Ramp = "linear"
	// Exponential halves the distance in each Settings.RampHalfLife.
	Exponential Ramp = "exponential"
)

// ramp returns this round's delay on the way from one to another. A pause acts at once.
func (a *assigner) ramp(from, to time.Duration) time.Duration {
	if a.controls.Paused {
		return to
	}
	elapsed := a.elapsed()
	distance := to - from
	switch a.settings.Ramp {
	case Linear:
		step := time.Duration(elapsed.Seconds() * float64(a.settings.RampRate))
		return from + clamp(distance, -step, step)
	case Exponential:
		if distance.Abs() <= time.Millisecond {
			return to // or it would never arrive
		}
		shareLeft := math.Exp2(-elapsed.Seconds() / a.settings.RampHalfLife.Seconds())
		return to - time.Duration(float64(distance)*shareLeft)
	}
	return to
}
