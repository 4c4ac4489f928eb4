package transport

import (
	"slices"
	"time"
)

const (
	// A conversation lasts once packets have gone both ways in so many seconds in a row.
	lastingSeconds = 5
	// The answers to a query have a few lengths at most, and each follows a request.
	mostAnswerLengths = 5
	mostUnasked       = 5
)

// conversation judges from the times and lengths of packets alone whether a client plays.
type conversation struct {
	lastSent, lastReceived time.Time

	// second is the start of the current one. twoWaySeconds counts those before it, in a row.
	second        time.Time
	twoWaySeconds int

	// lengths are the first few different ones of the server's packets.
	lengths []int
	// unasked counts the server's packets that followed another of its own, after a pause.
	unasked int
}

func (c *conversation) add(p Packet) {
	if elapsed := p.At.Sub(c.second); elapsed >= time.Second {
		twoWay := !c.lastSent.Before(c.second) && !c.lastReceived.Before(c.second)
		c.twoWaySeconds++
		if !twoWay || elapsed >= 2*time.Second {
			c.twoWaySeconds = 0
		}
		c.second = p.At
	}
	if p.FromClient {
		c.lastReceived = p.At
		return
	}

	if c.lastSent.After(c.lastReceived) && p.At.Sub(c.lastSent) > sameBurst {
		c.unasked++
	}
	if len(c.lengths) <= mostAnswerLengths && !slices.Contains(c.lengths, p.Length) {
		c.lengths = append(c.lengths, p.Length)
	}
	c.lastSent = p.At
}

// looksLikePlay is false for a short exchange, and for a query that is repeated.
func (c *conversation) looksLikePlay() bool {
	return c.twoWaySeconds >= lastingSeconds && (c.unasked > mostUnasked || len(c.lengths) > mostAnswerLengths)
}

// silence is how long one of the two sides has sent nothing.
func (c *conversation) silence(now time.Time) time.Duration {
	return max(now.Sub(c.lastSent), now.Sub(c.lastReceived))
}
