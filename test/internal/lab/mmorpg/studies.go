// Package mmorpg repeats the studies of Suznjevic et al. (2014) on Linux's TCP, and has the agent equalize
// such a game. docs/measurements/tcp-games.md has the method. Every figure comes from the endpoints, none from the agent.
package mmorpg

import (
	"fmt"
	"time"
)

const (
	ms = time.Millisecond
	// paperDistance is the round trip of the paper's empty network.
	paperDistance = 40 * ms
)

// condition is one setting of a study.
type condition struct {
	Study, Name string
	Groups      []group
	// Nearby, if set, replaces questing with a mix of activities. It is how many players are near a trader.
	Nearby int
	// Bulk, if set, is the congestion control of the transfers in the background.
	Bulk   string
	NoSACK bool
	// UDPDown and UDPUp are in Mbit/s.
	UDPDown, UDPUp float64
	Agent          bool
	// WarmUp is how long the game runs before it is measured.
	WarmUp time.Duration
}

// group is players at one distance.
type group struct {
	Players  int
	Distance time.Duration
}

// Studies are the names of the studies.
var Studies = []string{"bulk", "udp", "rtt", "population", "equalize"}

func conditions(study string) (all []condition) {
	add := func(name string, c condition) {
		c.Study = study
		c.Name = name
		if c.Groups == nil {
			c.Groups = []group{{100, paperDistance}}
		}
		c.WarmUp = max(c.WarmUp, 5*time.Second)
		all = append(all, c)
	}
	switch study {
	case "bulk":
		add("none", condition{})
		add("Reno", condition{Bulk: "reno", NoSACK: true})
		add("Reno+SACK", condition{Bulk: "reno"})
		add("Vegas", condition{Bulk: "vegas"})
		add("CUBIC", condition{Bulk: "cubic"})
		add("BBR", condition{Bulk: "bbr"})
	case "udp":
		for _, mbps := range []float64{7, 8, 8.5, 9} {
			add(fmt.Sprint(mbps), condition{UDPDown: mbps})
		}
	case "rtt":
		for _, far := range []time.Duration{60 * ms, 90 * ms} {
			groups := []group{{100, paperDistance}, {100, far}}
			add(fmt.Sprint(far.Milliseconds()), condition{Groups: groups, Bulk: "reno"})
		}
	case "population":
		for _, nearby := range []int{30, 600} {
			add(fmt.Sprint(nearby), condition{Nearby: nearby, Bulk: "reno", UDPDown: 6, UDPUp: 6})
		}
	case "equalize":
		mixed := []group{{20, 10 * ms}, {20, 30 * ms}, {20, 50 * ms}, {20, 70 * ms}, {20, 90 * ms}}
		const settled = 25 * time.Second
		add("idle without", condition{Groups: mixed, WarmUp: settled})
		add("idle with", condition{Groups: mixed, WarmUp: settled, Agent: true})
		add("busy without", condition{Groups: mixed, WarmUp: settled, Bulk: "cubic"})
		add("busy with", condition{Groups: mixed, WarmUp: settled, Bulk: "cubic", Agent: true})
	}
	return all
}
