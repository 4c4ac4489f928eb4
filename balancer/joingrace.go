package balancer

import (
	"slices"
	"time"
)

// Those who come this soon after a server's first player start the match together, and need no grace.
// So do all who are there when the agent starts.
const startTogether = 5 * time.Second

// joinGrace returns that of a player who appears now.
func (l *playerList) joinGrace() time.Duration {
	cameEarlier := func(p *playerState) bool { return l.now.since(p.firstSeen) > startTogether }
	if !slices.ContainsFunc(l.players, cameEarlier) {
		return 0
	}
	return l.settings.JoinGrace
}

func (p *playerState) isNewcomer() bool { return p.graceLeft > 0 }

// countDownGrace goes by the time that a newcomer plays. It starts again if they leave.
func (ch *targetChooser) countDownGrace(p *playerState) {
	switch {
	case !p.isNewcomer():
	case p.lastSeen != ch.now:
		p.graceLeft = ch.settings.JoinGrace
	case p.lastPlayed == ch.now:
		p.graceLeft -= ch.elapsed()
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
