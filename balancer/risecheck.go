package balancer

import (
	"math"
	"time"
)

const (
	// A check changes the delay by this much. Round trips that differ by less than half of it count as equal.
	checkShift  = 3 * time.Millisecond
	checkMargin = checkShift / 2
	// It takes so many rounds, of which the first ones only let the delay arrive.
	checkRounds       = 4
	checkWarmUpRounds = 2
	// After a failure it pauses for twice as long as the last time, within these limits.
	shortestCheckPause = floorRounds * time.Second
	longestCheckPause  = probeLifetime
)

// riseCheck tells a slower line from a client that waits for its next frame.
//
// Linux can acknowledge when the game reads its socket. If the client's frames keep step with the server's, that
// wait is the same each time and looks like distance. But it changes with our delay, which a line's round trip does not.
type riseCheck struct {
	suspected time.Duration // the round trip that is being checked, or 0
	confirmed time.Duration

	wanted  time.Duration // the delay without the shift
	shifted bool          // the last round's delay had the shift
	rounds  uint8         // under the shift
	fastest time.Duration // after the warm-up

	pause    time.Duration
	failedAt timestamp
}

func nearlyEqual(a, b time.Duration) bool { return (a - b).Abs() <= checkMargin }

// confirms reports whether the floor has passed the check. If not, it starts one as soon as it can.
func (c *riseCheck) confirms(now timestamp, floor, latest time.Duration) bool {
	if nearlyEqual(floor, c.confirmed) {
		return true
	}
	if c.suspected == 0 && nearlyEqual(floor, latest) && now.since(c.failedAt) > c.pause {
		c.suspected = floor
		c.rounds = 0
		c.fastest = math.MaxInt64
	}
	return false
}

// observe takes a round's fastest sample.
func (c *riseCheck) observe(now timestamp, latest time.Duration) {
	if !c.shifted {
		c.suspected = 0 // the player's delay is not ours to change now
		return
	}
	c.shifted = false
	c.rounds++
	if c.rounds > checkWarmUpRounds {
		c.fastest = min(c.fastest, latest)
	}
	if c.rounds < checkRounds {
		return
	}
	if nearlyEqual(c.fastest, c.suspected) {
		*c = riseCheck{confirmed: c.suspected, wanted: c.wanted}
		return
	}
	c.suspected = 0
	c.failedAt = now
	c.pause = clamp(2*c.pause, shortestCheckPause, longestCheckPause)
}

// delay returns the wanted delay, or the one that a check needs in this round.
// Only call it for a player who will get that delay.
func (c *riseCheck) delay(wanted, most time.Duration) time.Duration {
	// Another change of the delay could undo the shift.
	c.shifted = c.suspected > 0 && wanted == c.wanted
	c.wanted = wanted
	switch {
	case !c.shifted:
		return wanted
	case wanted+checkShift <= most:
		return wanted + checkShift
	}
	return max(0, wanted-checkShift)
}
