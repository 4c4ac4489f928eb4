package balancer

import "time"

// Recent returns the round trip that a player has had in the last three rounds, without any delay of ours.
// A Decision's Base takes seven rounds more to follow a change, so that a spike moves no delay.
//
// The index is the player's in the latest Round. It is not ok if that round timed none of their packets.
func (b *Balancer) Recent(index int) (rtt time.Duration, ok bool) {
	p := b.players[index]
	if !p.timed() || p.lastSample() != b.now {
		return 0, false
	}
	if p.floor != nil {
		return p.floor.recent(), true
	}
	window := p.wire.latestWindow()
	agrees := p.wire.base.intersect(window).width() >= -wireDeadBand
	// Late acknowledgements, and packets that are not held, make a single window mean little.
	if agrees && !p.estimate.varying || b.settings.LateAcks || p.estimate.notApplied {
		return p.estimate.base, true
	}
	return max(0, window.middle()), true
}
