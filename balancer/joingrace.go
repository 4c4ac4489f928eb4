package balancer

import (
	"slices"
	"time"
)

// Those who come this soon after a server's first player start the match together, and need no grace.
// So do all who are there when the agent starts.
const startTogether = 5 * time.Second

// joinGrace returns that of a player who appears now.
func (b *Balancer) joinGrace() time.Duration {
	cameEarlier := func(p *playerState) bool { return b.now.since(p.firstSeen) > startTogether }
	if !slices.ContainsFunc(b.players, cameEarlier) {
		return 0
	}
	return b.settings.JoinGrace
}

func (p *playerState) isNewcomer() bool { return p.graceLeft > 0 }

// countDownGrace goes by the time that a newcomer plays. It starts again if they leave.
func (b *Balancer) countDownGrace(p *playerState) {
	switch {
	case !p.isNewcomer():
	case p.lastSeen != b.now:
		p.graceLeft = b.settings.JoinGrace
	case p.lastPlayed == b.now:
		p.graceLeft -= b.elapsed()
	}
}

// withoutNewcomers leaves them in if there is nobody else whom they could disturb.
func withoutNewcomers(candidates []candidate) []candidate {
	isNewcomer := func(c candidate) bool { return c.player.isNewcomer() }
	if all(candidates, isNewcomer) {
		return candidates
	}
	return slices.DeleteFunc(candidates, isNewcomer)
}
