package game

import (
	"cmp"
	"time"
)

// Ping says how an engine measures the ping that it reports. It takes one sample for each snapshot.
type Ping struct {
	// Samples is how many the engine averages.
	Samples int
	// History is how many snapshots it remembers the departure of.
	History int
	// UsualGap is the time between snapshots at the engine's default rates.
	UsualGap time.Duration
	// Step is the most by which it rounds, or 0 if that is the time between snapshots.
	Step time.Duration
	// WholeFrames says that it times with its frame clock, so that the ping moves in steps of that size.
	WholeFrames bool
	// FromClient says that the ping rests on a time that the client supplies.
	FromClient bool
}

// Accuracy says what a reported ping is worth: how far back it averages, the most by which it rounds,
// and the longest round trip that it can show. That depends on the gap between packets to the player,
// which the player can set. A gap of 0 stands for the engine's default.
func (p Ping) Accuracy(gap time.Duration) (window, step, limit time.Duration) {
	const fastestFrame = 8 * time.Millisecond
	gap = min(max(cmp.Or(gap, p.UsualGap), fastestFrame), time.Second)

	// Not every packet is a snapshot, so the gap may lengthen the window but not shorten it.
	window = time.Duration(p.Samples) * max(gap, p.UsualGap)
	step = cmp.Or(p.Step, gap)
	limit = min(time.Duration(p.History)*gap, time.Second)
	return window, step, limit
}

// ReportsPing says whether the game tells each player's ping.
func (g Game) ReportsPing() bool { return g.Ping != Ping{} }
