package balancer

import "time"

// timestamp is a point in time. It takes a third of the memory of a time.Time, and each player has a dozen.
type timestamp time.Duration

// never is the zero timestamp. It lies so far back that every timeout since then has passed.
const never timestamp = 0

func (t timestamp) since(earlier timestamp) time.Duration { return time.Duration(t - earlier) }

// clock follows the times of the rounds.
type clock struct {
	firstRound    time.Time
	previousRound timestamp
	now           timestamp
	rounds        int // so far
}

// toTimestamp counts from a century before the first round. Anything earlier, such as the zero time, is never.
func (c *clock) toTimestamp(t time.Time) timestamp {
	const century = 100 * 365 * 24 * time.Hour
	sinceFirstRound := clamp(t.Sub(c.firstRound), -century, century)
	return timestamp(century + sinceFirstRound)
}

func (c *clock) advanceClock(now time.Time) {
	if c.now == never {
		c.firstRound = now
	}
	c.rounds++
	c.previousRound = c.now
	c.now = c.toTimestamp(now)
}

// elapsed is the time since the round before, but no more than two rounds', so that nothing leaps after a stall.
func (c *clock) elapsed() time.Duration {
	return clamp(c.now.since(c.previousRound), 0, 2*time.Second)
}

// reaches reports whether this is the round nearest to some time after another.
func (c *clock) reaches(from timestamp, after time.Duration) bool {
	due := after - time.Second/2
	return c.previousRound.since(from) < due && due <= c.now.since(from)
}
