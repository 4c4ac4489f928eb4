package balancer

import "time"

const (
	// A rounded ping's range is probed until it is this narrow.
	narrowPingRange = 4 * time.Millisecond
	// A probe can add up to a frame. This is one at 20 snapshots a second, with some room.
	longestProbedFrame = 60 * time.Millisecond
	// A line that keeps changing must not keep its player probed. So many readings
	// are allowed at once, enough for three searches, and then one in each interval.
	pingProbeBurst    = 20
	pingProbeInterval = 2 * time.Minute
	// Under Auto, the wire gets this long to time a newcomer, which needs no such probe.
	wireGrace = 8 * time.Second
)

// pingProbes limits how much one player is probed.
type pingProbes struct {
	active bool
	// busyUntil moves on by an interval with each reading under a probe.
	busyUntil timestamp
}

func (p *pingProbes) countReading(now timestamp) {
	if p.active {
		p.busyUntil = max(p.busyUntil, now) + timestamp(pingProbeInterval)
	}
}

func (p *pingProbes) allowed(now timestamp) bool {
	return p.busyUntil.since(now) <= (pingProbeBurst-1)*pingProbeInterval
}

// probePings replaces the delays of players whose rounded ping leaves their base in doubt. It is a binary search:
// the delay puts the middle of the range on a multiple of the frame, and the ping shows which half holds the base.
func (b *Balancer) probePings(present []*playerState, decisions []Decision) {
	for i, p := range present {
		p.ping.probes.active = false
		if !b.needsPingProbe(p, decisions[i].Reason) {
			continue
		}
		delay := p.ping.probeDelay(decisions[i].Target)
		if delay > b.settings.MaxAdded || p.ping.base.low+delay > b.settings.MaxPing {
			continue
		}
		sharing := decisionsAt(p, present, decisions)
		if !all(sharing, func(d *Decision) bool { return takesPingProbe(d.Reason) }) {
			continue
		}
		p.ping.probes.active = true
		for _, d := range sharing {
			d.Added = delay
			d.Reason = Measuring
		}
	}
}

func (b *Balancer) needsPingProbe(p *playerState, reason Reason) bool {
	f := &p.ping
	inDoubt := p.estimate.source == Rcon && f.base.width() > narrowPingRange
	possible := isStaircase(f.frame) && f.frame <= longestProbedFrame && f.probes.allowed(b.now)
	awaitsWire := b.settings.Source != Rcon && b.now.since(p.firstSeen) < wireGrace
	return inDoubt && possible && !awaitsWire && takesPingProbe(reason) && !b.playsAlone()
}

func takesPingProbe(reason Reason) bool {
	return reason == Equalized || reason == Slowest || reason == SharedAddress
}

// probeDelay aims at the highest multiple of the frame up to the target, or else at the first that a delay can reach.
func (f *pingFilter) probeDelay(target time.Duration) time.Duration {
	middle := f.base.middle()
	return max(target.Truncate(f.frame), roundUp(middle, f.frame)) - middle
}

// probeShowsNoRounding reports whether a ping that stood between two steps has followed the first probe exactly.
// Some engines of a family do not round after all, and need no search.
func (f *pingFilter) probeShowsNoRounding() bool {
	if !f.probes.active || f.base != f.unprobed {
		return false
	}
	change := f.stamped - f.expectedAt
	aboveStep := f.expected % f.frame
	betweenSteps := aboveStep > 2*narrowPingRange && aboveStep < f.frame-narrowPingRange
	followed := func(ping time.Duration) bool { return (ping - f.expected - change).Abs() <= time.Millisecond }
	return betweenSteps && all(f.pings, followed)
}

// decisionsAt returns the decisions of all who get the same delay as a player, that player's included.
func decisionsAt(p *playerState, present []*playerState, decisions []Decision) []*Decision {
	var sharing []*Decision
	for i, other := range present {
		if other.addr == p.addr && other.estimate.source != Wire {
			sharing = append(sharing, &decisions[i])
		}
	}
	return sharing
}
