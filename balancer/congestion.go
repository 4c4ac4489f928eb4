package balancer

import "time"

const (
	// The counts keep this share from round to round, and so cover some ten rounds.
	congestionDecay = 0.9
	// A player counts as losing packets for this long after one was sent again.
	recentLoss = 10 * time.Second
)

// congestionDetector tells when a match's shared link is full: much is sent again, and not just to one player.
type congestionDetector struct {
	resent, samples float64
	congested       bool
}

func (c *congestionDetector) observe(now timestamp, players []Player, present []*playerState) {
	c.resent *= congestionDecay
	c.samples *= congestionDecay
	var playersWithLoss int
	for i, state := range present {
		player := &players[i]
		c.resent += float64(player.Resent)
		c.samples += float64(len(player.Samples))
		if player.Resent > 0 {
			state.tcp.lastResent = now
		}
		if now.since(state.tcp.lastResent) < recentLoss {
			playersWithLoss++
		}
	}

	overOnePercent := c.resent > c.samples/100
	widespread := playersWithLoss >= max(2, len(present)/3)
	c.congested = overOnePercent && widespread
}
