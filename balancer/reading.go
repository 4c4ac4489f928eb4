package balancer

import "time"

const (
	// A client waits for at most this before it acknowledges: a frame at 20 Hz.
	longestWait = 50 * time.Millisecond
	// Timed round trips that differ by less than this are the same.
	wireNoise = 750 * time.Microsecond
	// So are pings that a game reports.
	pingNoise = 3 * time.Millisecond
	// A change counts once it has been seen for longer than this, so that a spike moves no delay.
	longestSpike = 3500 * time.Millisecond
)

// reading is what one round's measurements say about a player's base. Every source is reduced to it.
type reading struct {
	Range
	at timestamp
	// scatter is how far the round's samples lay from the base, on average.
	scatter time.Duration
	// unknownWait says that the client may have waited for a timer or for data of its own. No probe can shorten that.
	unknownWait bool
}

// profile is all that a tracker and a prober know about a source.
type profile struct {
	source Source
	// A reading agrees with the base if it is no more than margin above it, and no more than below below it.
	margin, below time.Duration
	// Readings that move by less than the noise, under one delay, show no change.
	noise time.Duration
	// window is how long a reading goes on showing what is over.
	window time.Duration
	// firstReadings is how many it takes before a base may move other players.
	firstReadings int
	// fallReadings, if not 0, is how many show that a line is faster. Spikes only make a line slower.
	fallReadings int
	// upperBounds says that each reading has a wait in it, so that the base is the lowest.
	upperBounds bool
	// keepsBase says that readings which agree do not refine the base. Their rounding depends on our delay.
	keepsBase bool
	// hasMean says that the samples show a varying line's mean.
	hasMean bool
	// moves says that a packet which is moved gives a sample.
	moves bool
}

// The timed sources. For the game's ping, see Ping.profile.
var (
	// The client names the newest packet in each of its own, so each sample has two bounds.
	rangesProfile = profile{source: Wire, margin: wireNoise, below: wireNoise, noise: smallChange, firstReadings: 2, hasMean: true, moves: true}
	// The client answers in its next frame. The margin is a usual frame: a larger fall may be a mismatched answer.
	upperBoundsProfile = profile{
		source: Wire, margin: wireNoise, below: 20 * time.Millisecond, noise: smallChange, firstReadings: 2, fallReadings: 2, upperBounds: true, moves: true,
	}
	// The same, but its lower bounds can show that a line varies.
	tcpProfile = profile{
		source: Wire, margin: wireNoise, below: 20 * time.Millisecond, noise: smallChange, firstReadings: 2, fallReadings: 2, upperBounds: true, moves: true, hasMean: true,
	}
	// The client's system answers at once.
	echoProfile = profile{source: ICMP, margin: wireNoise, below: wireNoise, noise: smallChange, firstReadings: 3, fallReadings: 2, hasMean: true}
)

func (s Sample) bounds() Range { return Range{Low: s.Least, High: s.Most} }

// readRanges takes samples that have two bounds.
func readRanges(samples []Sample) reading {
	all := make(bounds, 0, 2*typicalLength)
	for _, s := range samples {
		all = all.with(s.bounds())
	}
	// If a client keeps step with the server, all its samples are alike, and one stall would decide among them.
	withoutStalls := all.consensus(len(samples) / 6)
	if keepsStep(withoutStalls, samples) {
		return reading{Range: withoutStalls}
	}
	return reading{Range: all.consensus(0)}
}

// keepsStep reports whether what some samples share is about as wide as each of them.
func keepsStep(shared Range, samples []Sample) bool {
	return shared.width() > median(samples, func(s Sample) time.Duration { return s.bounds().width() })*2/3
}

// readUpperBounds takes samples that have no Least.
func readUpperBounds(samples []Sample) reading {
	fastest := fastestOf(samples).Most
	return reading{Range: Range{Low: fastest - longestWait, High: fastest}}
}

func fastestOf(samples []Sample) Sample {
	fastest := samples[0]
	for _, s := range samples {
		if s.Most < fastest.Most {
			fastest = s
		}
	}
	return fastest
}
