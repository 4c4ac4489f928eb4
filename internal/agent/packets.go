package agent

import (
	"fmt"
	"net/netip"
	"time"

	"evenping/balancer"
	"evenping/internal/game"
	"evenping/internal/measure/transport"
)

// A rise of 8 ms can halve a game's updates. A player with less than this counts as undelayed.
const notableDelay = 5 * time.Millisecond

const (
	toClient = iota
	fromClient
	directions
)

// packetWatch finds a game that answers a player's rising delay by dropping updates.
type packetWatch struct {
	rates [directions]rateWatch
	last  packetCounts
	// lowest is the least delay since the last rise.
	lowest time.Duration
}

// packetCounts are a flow's totals at one time.
type packetCounts struct {
	at             time.Time
	client         netip.AddrPort
	sent, received uint64
}

// watchPackets leaves out TCP, which loses no updates, and packs them into fewer segments on a slower line.
func (s *server) watchPackets() {
	if s.config.Game.Protocol != game.UDP {
		return
	}
	needed := false
	for i := range s.players {
		p := &s.players[i]
		s.countPackets(p)
		needed = needed || p.packets != nil && p.packets.needsOthers(p.Flow.Stamped)
	}
	var undelayed [directions]others
	if needed {
		undelayed = [directions]others{s.undelayedRates(toClient), s.undelayedRates(fromClient)}
	}
	for i := range s.players {
		p := &s.players[i]
		if p.packets != nil {
			p.packets.judge(p.Flow.Stamped, undelayed)
		}
	}
}

func (s *server) countPackets(p *playerState) {
	// An exempt player can show the usual rate, but a manual lag on them does not concern the match.
	laggedOutsider := p.Reason == balancer.Exempt && p.Flow.Stamped >= notableDelay
	if p.Spectator || laggedOutsider || p.Connecting || !p.Flow.Client.IsValid() {
		p.packets = nil
		return
	}
	now := packetCounts{
		at: time.Now(), client: p.Flow.Client, sent: p.Flow.Packets, received: s.trackedPlayer(p.Player).Received,
	}
	w := p.packets
	if w == nil || !now.follows(w.last) {
		p.packets = &packetWatch{last: now, lowest: p.Flow.Stamped}
		for direction := range directions {
			p.packets.rates[direction].thereAtStart = time.Since(s.started) <= transport.FindingTime
		}
		return
	}

	numbered, _ := s.lossOf(p.Flow)
	received := max(now.received-w.last.received, uint64(numbered))
	seconds := now.at.Sub(w.last.at).Seconds()
	w.rates[toClient].add(float64(now.sent-w.last.sent) / seconds)
	w.rates[fromClient].add(float64(received) / seconds)
	w.last = now
}

func (c packetCounts) follows(last packetCounts) bool {
	return c.client == last.client && c.at.After(last.at) && c.sent >= last.sent && c.received >= last.received
}

func (s *server) undelayedRates(direction int) others {
	var usual, recent []float64
	for i := range s.players {
		p := &s.players[i]
		if p.packets == nil || p.Flow.Stamped >= notableDelay || p.Reason == balancer.Idle {
			continue
		}
		w := &p.packets.rates[direction]
		if w.cycles == 0 {
			continue
		}
		recent = append(recent, w.rates.recent())
		if !w.isNewcomer() {
			usual = append(usual, w.rates.median(usualCycles))
		}
	}
	return others{usual: lowerMedian(usual), recent: lowerMedian(recent)}
}

// needsOthers is mostly false, which saves a steady server the work of finding medians.
func (w *packetWatch) needsOthers(delay time.Duration) bool {
	return w.hasRisen(delay) || w.rates[toClient].fall != nil || w.rates[fromClient].fall != nil
}

func (w *packetWatch) hasRisen(delay time.Duration) bool { return delay-w.lowest >= notableDelay }

func (w *packetWatch) judge(delay time.Duration, undelayed [directions]others) {
	w.lowest = min(w.lowest, delay)
	rose := w.hasRisen(delay)
	if rose {
		w.lowest = delay
	}
	for direction := range w.rates {
		rate := &w.rates[direction]
		switch {
		case rose:
			rate.delayRose(undelayed[direction])
		case delay < notableDelay:
			rate.fall = nil
		}
		rate.judge(undelayed[direction])
	}
}

func (*server) hasFewerPackets(p *playerState, _ *pastState) bool {
	return p.packets != nil && (p.packets.rates[toClient].staysDown() || p.packets.rates[fromClient].staysDown())
}

func (*server) whyFewerPackets(p *playerState) string {
	rate := &p.packets.rates[toClient]
	way := "to"
	if !rate.staysDown() {
		rate = &p.packets.rates[fromClient]
		way = "from"
	}
	return fmt.Sprintf("packets %s this player fell from %.0f a second to %.0f after their delay rose, so the game "+
		"seems to drop updates; have them reconnect, and if it happens again, run `evenping off`",
		way, rate.fall.before, rate.rates.recent())
}
