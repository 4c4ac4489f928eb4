package balancer

import (
	"slices"
	"time"
)

// Those who come this soon after a server's first player start the match together, and need no grace.
// So do all who are there when the agent starts.
const startTogether = 5 * time.Second

// matchHasStarted reports whether a player who appears now is a newcomer.
func (b *Balancer) matchHasStarted() bool {
	cameEarlier := func(p *playerState) bool { return b.now.since(p.firstSeen) > startTogether }
	return slices.ContainsFunc(b.players, cameEarlier)
}

// serveJoinGrace counts the time that a newcomer has played. It starts again if they leave.
func (b *Balancer) serveJoinGrace(p *playerState) {
	switch {
	case !p.newcomer:
	case p.lastSeen != b.now:
		p.played = 0
	case p.lastPlayed != b.now:
	case p.played >= b.settings.JoinGrace:
		p.newcomer = false
	default:
		p.played += min(b.now.since(b.previousRound), longestRampStep)
	}
}

// withoutNewcomers leaves them in if there is nobody else whom they could disturb.
func withoutNewcomers(candidates []candidate) []candidate {
	isNewcomer := func(c candidate) bool { return c.player.newcomer }
	if all(candidates, isNewcomer) {
		return candidates
	}
	return slices.DeleteFunc(candidates, isNewcomer)
}
