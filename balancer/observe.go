package balancer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// An estimate without new measurements outlasts a map change, but not a player who has crashed.
	estimateLifetime = 20 * time.Second
	// A client that acknowledges all the time is no longer timed, once the game has measured more pings than this.
	maxPingsWithoutSample = 3
)

// estimator finds each player's base.
type estimator struct {
	*serverState
	congestion congestionDetector
	// formatProven says that Settings.UnconfirmedFormat no longer matters for the server as a whole.
	formatProven bool
}

// observation is a Player as of one Round.
type observation struct {
	*Player
	now      timestamp // Round.Now
	polledAt timestamp // Ping.At
	faulty   bool      // Round.Faulty
}

// stampedButNotHeld reports whether the player's packets are known to leave earlier than their stamps say.
func (o *observation) stampedButNotHeld() bool { return o.faulty && o.Stamped > 0 }

// observe turns a round's measurements into readings, and gives those to each player's trackers.
func (est *estimator) observe(round Round, present []*playerState) {
	if est.settings.LateAcks {
		est.congestion.observe(est.now, round.Players, present)
	}
	wasNotApplied := slices.ContainsFunc(present, pingLacksDelay)
	for i, p := range present {
		player := &round.Players[i]
		seen := &observation{Player: player, now: est.now, polledAt: est.toTimestamp(player.Ping.At), faulty: round.Faulty}
		p.guard.observe(seen, est.toTimestamp(player.Opened))
		if est.settings.FromTraffic && est.settings.Source != ICMP {
			p.activity.observe(len(player.Samples))
			p.idle = !p.activity.playing
			p.joining = player.Handshake > 0 && !p.activity.seenLongEnough()
		}
		onReports := player.ReportsOnly && est.settings.Source != Rcon && est.settings.Source != ICMP
		if est.settings.Source != Rcon && !onReports {
			est.observeSamples(p, seen)
		}
		p.observePing(seen)
		if onReports {
			est.observeReports(p, seen)
		}
		if est.settings.Source != Rcon && est.settings.Source != Wire {
			est.checkWire(p, seen)
		}
	}
	if wasNotApplied && !slices.ContainsFunc(present, pingLacksDelay) {
		forgetStaircaseSearches(present)
	}
}

func pingLacksDelay(p *playerState) bool { return p.ping.notApplied() }

func (p *playerState) observePing(seen *observation) {
	if !seen.Ping.Valid && seen.polledAt.since(p.pingReader.lastPoll) > estimateLifetime {
		p.ping = tracker{}
	}
	if p.added == 0 {
		p.ping.startedDelayed = false
	}
	shown, ok := p.pingReader.read(seen, p.ping.base)
	if !ok {
		return
	}
	p.ping.profile = seen.Ping.profile()
	p.assumeEarlier(&p.ping, seen)
	p.ping.add(readingOf(shown, seen.polledAt), p.pingReader.delay)
}

func (est *estimator) observeSamples(p *playerState, seen *observation) {
	if len(seen.Samples) == 0 {
		p.forgetTimingIfOutdated(seen)
		return
	}
	p.lastSample = est.now
	p.pingsWithoutSample = 0
	kind := est.profileOf(seen)
	if p.timing.profile != kind {
		p.timing = tracker{profile: kind}
		p.prober = prober{}
	}
	delay := seen.Stamped
	switch {
	case kind.source == ICMP:
		delay = 0
	case seen.stampedButNotHeld():
		return // they are timed from departures that did not happen
	}

	unmoved, moved := sortSamples(seen.Samples, &kind)
	if len(unmoved) > 0 && seen.Gap > 0 && isSlowerThanServer(unmoved) {
		unmoved = withNextPacketsBound(unmoved, seen.Gap, sameDelay(delay, p.timing.delay))
	}
	tracked := unmoved
	if p.guard.isRising(est.now) && !p.prober.awaitsAnswer() {
		tracked = slices.Concat(unmoved, soonerThan(moved, p.timing.base.High))
	}
	if len(tracked) > 0 {
		p.assumeEarlier(&p.timing, seen)
		est.trackSamples(p, tracked, seen.Gap, delay)
	}
	if !kind.moves || len(p.timing.history) == 0 {
		return
	}
	if len(moved) > 0 {
		p.prober.noteAnswer()
	}
	if est.settings.LateAcks {
		unmoved = withoutTimers(unmoved, p.timing.floor())
		moved = withoutTimers(moved, p.timing.floor())
	}
	p.prober.observe(&p.timing, unmoved, moved)
}

func (est *estimator) profileOf(seen *observation) profile {
	switch {
	case est.settings.Source == ICMP:
		return echoProfile
	case est.settings.LateAcks:
		return tcpProfile
	case seen.Checks:
		return checksProfile
	case seen.UpperBoundsOnly:
		return upperBoundsProfile
	}
	return rangesProfile
}

// sortSamples takes those of moved packets apart.
func sortSamples(samples []Sample, kind *profile) (unmoved, moved []Sample) {
	if kind.exact {
		rtt := fastestOf(samples).Most
		return []Sample{{Least: rtt, Most: rtt}}, nil
	}
	if !slices.ContainsFunc(samples, func(s Sample) bool { return s.Moved }) {
		return samples, nil
	}
	for _, s := range samples {
		if s.Moved {
			moved = append(moved, s)
		} else {
			unmoved = append(unmoved, s)
		}
	}
	return unmoved, moved
}

// soonerThan picks the samples of a rise's spikes that lower a base. They meet the client's frames at other phases
// than the rest, and so test the base at no further cost.
func soonerThan(moved []Sample, base time.Duration) []Sample {
	return slices.DeleteFunc(slices.Clone(moved), func(s Sample) bool { return s.Most >= base })
}

func (est *estimator) trackSamples(p *playerState, samples []Sample, gap, delay time.Duration) {
	t := &p.timing
	var shown reading
	switch {
	case est.settings.LateAcks:
		shown = p.tcp.read(samples, t.base, est.congestion.congested)
	case t.profile.upperBounds:
		shown = readUpperBounds(samples)
	default:
		shown.packedRange = pack(readRanges(samples))
		samples = withSkipped(samples, gap, t.base.middle())
		shown.scatter = toMicros(scatterOf(samples, cmp.Or(t.base, shown.bounds())))
	}
	shown.at = est.now
	t.add(shown, delay)
	if t.profile.hasMean && !t.notApplied() && !est.congestion.congested && len(t.history) > 0 {
		t.addSamples(samples, est.rounds%meanUpdateRounds == 0)
	}
}

// assumeEarlier starts a player's first tracker from what was known of them before. The first reading can overrule it.
func (p *playerState) assumeEarlier(t *tracker, seen *observation) {
	switch {
	case p.everMeasured || len(t.history) > 0:
	case p.earlier != Range{}:
		t.setBase(p.earlier)
	case t.profile.source == Rcon:
	case seen.Certain > 0:
		t.atLeast = min(seen.Certain, fastestOf(seen.Samples).Most)
		t.setBase(exactly(t.atLeast))
	case t.profile == tcpProfile && fastestOf(seen.Samples).Ack != Carried:
		t.setBase(exactly(fastestOf(seen.Samples).Most))
		t.inDoubt = true
	case seen.Handshake > 0:
		t.setBase(Range{High: seen.Handshake})
	}
}

// forgetTimingIfOutdated goes by the game's polls, so that nothing is forgotten while the whole server is silent.
func (p *playerState) forgetTimingIfOutdated(seen *observation) {
	if seen.Ping.Valid && seen.polledAt > p.pingReader.lastPoll && p.timing.profile == rangesProfile {
		p.pingsWithoutSample++
	}
	if p.pingsWithoutSample > maxPingsWithoutSample || seen.polledAt.since(p.lastSample) > estimateLifetime {
		p.timing = tracker{}
		p.lastSample = never
	}
}
