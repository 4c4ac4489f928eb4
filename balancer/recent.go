package balancer

import "time"

// WasTimed reports whether the latest Round timed any packet of the player with this index in it.
func (b *Balancer) WasTimed(index int) bool {
	p := b.players[index]
	return p.timed() && p.lastSample == b.now
}

// Recent returns the round trip that a player has had in the last three rounds, without any delay of ours.
// A Decision's Base takes longer to follow a change, so that a spike moves no delay.
//
// The index is the player's in the latest Round. It is not ok if that round timed none of their packets.
func (b *Balancer) Recent(index int) (rtt time.Duration, ok bool) {
	if !b.WasTimed(index) {
		return 0, false
	}
	p := b.players[index]
	t := &p.timing
	newest := lastOf(t.history, 3)
	shown := consensusOf(newest)

	switch {
	case b.settings.LateAcks || t.profile.rare || t.notApplied():
		return p.estimate.base, true // a few rounds mean little then
	case t.profile.upperBounds:
		return max(p.estimate.base+max(0, t.shift(newest)), shown.Low), true
	case shown.distance(t.base) <= wireNoise && !p.estimate.varying:
		return p.estimate.base, true
	}
	// The readings of a client in step are a frame wide, and prove no more than their nearer end.
	return max(0, clamp(p.estimate.base, shown.Low, shown.High)), true
}
