package report

import (
	"cmp"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/matchlog"
	"evenping/internal/spread"
)

// player is one person's history in a match.
type player struct {
	// last is how they were last seen.
	last           matchlog.Player
	names, sources []string
	// clients has when they were at each address and port.
	clients map[matchlog.Client]*period

	base, stamped, result, reported, lags series
	// failed has the times at which the agent could not measure or delay them, and failures the reasons.
	failed   series
	failures []string
}

func (p *player) hasSlotOf(now matchlog.Player) bool {
	return now.Slot == p.last.Slot && now.Addr == p.last.Addr
}

func (p *player) update(now matchlog.Player) {
	p.last = now
	p.names = appendDistinct(p.names, now.Name)
	p.sources = appendDistinct(p.sources, now.Source)
}

// appendDistinct keeps only the first few, since a player can change their name without end.
func appendDistinct(list []string, item string) []string {
	const most = 8
	if item == "" || len(list) == most || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// recordLast puts the player's last figures into their series.
func (p *player) recordLast(from, to time.Time, lags []matchlog.Lag) {
	last := p.last
	p.stamped.put(from, to, last.Stamped)
	if last.Base != nil {
		p.base.put(from, to, *last.Base)
		p.result.put(from, to, spread.Result(last.Reason, *last.Base, last.Stamped))
	}
	if spread.IsFailure(last.Reason) {
		p.failed.put(from, to, 1)
		p.failures = appendDistinct(p.failures, last.Reason)
	}
	if last.Reported != nil {
		p.reported.put(from, to, *last.Reported)
	}
	if lag := longestLag(last.Client, lags); lag > 0 {
		p.lags.put(from, to, lag)
	}
	if p.clients[last.Client] == nil {
		p.clients[last.Client] = new(period)
	}
	p.clients[last.Client].cover(from)
	p.clients[last.Client].cover(to)
}

// longestLag returns the longest of the lags that are set on a client's address, or 0.
func longestLag(client matchlog.Client, lags []matchlog.Lag) api.Millis {
	var longest api.Millis
	for _, lag := range lags {
		if lag.Covers(client) {
			longest = max(longest, lag.Delay)
		}
	}
	return longest
}

// wasAt reports whether the player had the address of a lag at some time.
func (p *player) wasAt(lag matchlog.Client, at time.Time) bool {
	for client, seen := range p.clients {
		if lag.Covers(client) && seen.has(at) {
			return true
		}
	}
	return false
}

// reasonTexts has one text for the reasons between which evenly matched players keep changing.
var reasonTexts = map[balancer.Reason]string{
	balancer.Equalized:     "is brought to the target, or is there already",
	balancer.Slowest:       "is brought to the target, or is there already",
	api.Ramping:            "is brought to the target, or is there already",
	api.Unmeasured:         "cannot be measured, and gets no automatic delay",
	balancer.Measuring:     "is being measured",
	balancer.AboveMaxPing:  "is above max_ping, and is left alone",
	balancer.AtMaxAdded:    "gets max_added, which falls short of the target",
	balancer.Exempt:        "is exempt",
	balancer.Spectator:     "is a spectator",
	balancer.NoTeam:        "has no team, and is left alone",
	balancer.Paused:        "gets no automatic delay during the pause",
	balancer.SharedAddress: "gets the smaller delay of another player at the address",
	api.NotDelayable:       "cannot be delayed: no packets to them are seen",
	balancer.Idle:          "is idle",
	balancer.NotApplied:    "shows no effect of the delay",
}

func explain(reason string) string {
	return cmp.Or(reasonTexts[balancer.Reason(reason)], "has the reason "+reason)
}
