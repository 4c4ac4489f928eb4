package balancer

import "time"

// An engine that times with its frame clock reports a staircase. The ping stays at a multiple of the frame
// until the round trip passes that multiple. It then climbs to the next, sooner for a client that sends often.

// isStaircase is false for the shortest frames. No client sends more often than that, so no step is flat.
func isStaircase(frame time.Duration) bool { return frame > 8*time.Millisecond }

// frame is what the game rounds to, or 0 if its ping follows the round trip. Frames last whole milliseconds.
func (p *Ping) frame() time.Duration {
	if !p.WholeFrames {
		return 0
	}
	return p.Step.Round(time.Millisecond)
}

// roundTripsOf returns the round trips that can give a reading on a staircase.
func (p *Ping) roundTripsOf(reading time.Duration) rttRange {
	frame := p.frame()
	if reading <= 0 {
		return rttRange{}
	}
	next := roundUp(reading, frame)
	justPastPrevious := next - frame + time.Nanosecond
	return rttRange{low: justPastPrevious, high: min(reading+readsShortBy(frame), next)}
}

// readsShortBy allows for the newest snapshots in the game's mean, which are not rounded up yet: 50 ms reads as 48.
func readsShortBy(frame time.Duration) time.Duration { return frame / 16 }

// readingsOf returns the readings that round trips can give.
func (p *Ping) readingsOf(roundTrips rttRange) rttRange {
	frame := p.frame()
	if !isStaircase(frame) {
		return rttRange{low: roundTrips.low - p.Step, high: roundTrips.high + p.Step}
	}
	return rttRange{low: roundTrips.low - readsShortBy(frame), high: roundUp(roundTrips.high, frame)}
}

func roundUp(d, multiple time.Duration) time.Duration { return (d + multiple - 1).Truncate(multiple) }

func (r rttRange) plus(d time.Duration) rttRange { return rttRange{low: r.low + d, high: r.high + d} }

func (r rttRange) notNegative() rttRange { return rttRange{low: max(0, r.low), high: max(0, r.high)} }

// isExact reports whether the game rounds by less than the noise in its pings.
func (p *Ping) isExact() bool { return p.frame() == 0 && p.Step < pingDeadBand }
