package balancer

import "time"

// timestamp is a point in time. It takes a third of the memory of a time.Time, and each player has a dozen.
type timestamp time.Duration

// never is the zero timestamp. It lies so far back that every timeout since then has passed.
const never timestamp = 0

func (t timestamp) since(earlier timestamp) time.Duration { return time.Duration(t - earlier) }

// toTimestamp counts from a century before the first round. Anything earlier, such as the zero time, is never.
func (b *Balancer) toTimestamp(t time.Time) timestamp {
	const century = 100 * 365 * 24 * time.Hour
	sinceFirstRound := clamp(t.Sub(b.firstRound), -century, century)
	return timestamp(century + sinceFirstRound)
}

func (b *Balancer) advanceClock(now time.Time) {
	if b.now == never {
		b.firstRound = now
	}
	b.rounds++
	b.previousRound = b.now
	b.now = b.toTimestamp(now)
}

// elapsed is the time since the round before, but no more than two rounds', so that nothing leaps after a stall.
func (b *Balancer) elapsed() time.Duration {
	return clamp(b.now.since(b.previousRound), 0, 2*time.Second)
}
