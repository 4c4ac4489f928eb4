package agent

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/measure/transport"
	"evenping/internal/roster"
	"evenping/loader"
)

// roundBuilder puts a server's roster into the balancer's terms. Each Round, and the decisions made from it,
// overwrite those before.
type roundBuilder struct {
	players   []balancer.Player
	samples   []balancer.Sample
	decisions []balancer.Decision
}

func (b *roundBuilder) build(s *server, faulty bool) balancer.Round {
	b.players = b.players[:0]
	b.samples = b.samples[:0]
	for i := range s.roster.Players {
		p := &s.roster.Players[i]
		tracked := s.trackedPlayer(p)
		packets, lost := s.lossOf(p.Flow)
		if tracked.Counted > 0 {
			packets = tracked.Counted
			lost = tracked.Lost
		}
		b.players = append(b.players, balancer.Player{
			Slot:            p.Slot,
			Addr:            p.Addr,
			Team:            s.teamOf(p),
			Spectator:       p.Spectator,
			RoleUnknown:     p.Unknown,
			Exempt:          s.isExempt(p),
			Stamped:         stampedDelay(p.Flow),
			Ping:            s.reportedPing(p),
			Lag:             p.Flow.Lag,
			Samples:         b.addSamples(s, p, tracked.Samples),
			Gap:             p.Flow.Gap,
			Packets:         packets,
			Lost:            lost,
			UpperBoundsOnly: tracked.Format != "" && !tracked.Bounded,
			Rise:            tracked.Rise,
			Opened:          tracked.Opened,
			Handshake:       p.Flow.Handshake,
			Guessed:         p.Guessed,
			Certain:         p.Flow.Certain,
			Resent:          int(p.Flow.Resent),
			Inherited:       cmp.Or(s.inherited[p.Flow.Client], s.inherited[p.Addr]),
			Earlier:         s.takeEarlier(p),
		})
	}
	b.decisions = slices.Grow(b.decisions[:0], len(b.players))
	return balancer.Round{Now: time.Now(), Players: b.players, Faulty: faulty, Room: b.decisions}
}

// addSamples returns a player's new samples: from echoes, from the heads of their packets, or from the kernel.
func (b *roundBuilder) addSamples(s *server, p *roster.Player, tracked []transport.Sample) []balancer.Sample {
	first := len(b.samples)
	switch {
	case s.echoes != nil && !s.fromTraffic:
		if rtt, ok := s.echoes.answered[p.Addr.Addr()]; ok {
			b.samples = append(b.samples, balancer.Sample{Most: rtt})
		}
	case s.tracker != nil:
		for _, sample := range tracked {
			b.samples = append(b.samples, balancer.Sample{Least: sample.Least, Most: sample.Most, Moved: sample.Moved})
		}
	default:
		for sample := range p.Flow.Samples() {
			b.samples = append(b.samples, balancer.Sample{
				Least: sample.Least, Most: sample.Most, Ack: balancer.Ack(sample.Ack), Skipped: sample.Skipped,
				Moved: sample.Moved,
			})
		}
	}
	return b.samples[first:]
}

// lossOf counts nothing for a game whose numbers do not show a loss.
func (s *server) lossOf(flow *loader.Flow) (packets, lost int) {
	if s.config.Game.Packets.SequenceHasGaps {
		return 0, 0
	}
	return int(flow.Numbered), int(flow.Lost)
}

// trackedPlayer returns what the tracker knows of a player, which is nothing if it has not found them.
func (s *server) trackedPlayer(p *roster.Player) transport.Player {
	byAddr := func(tracked transport.Player, addr netip.AddrPort) int { return tracked.Addr.Compare(addr) }
	i, found := slices.BinarySearchFunc(s.tracked, cmp.Or(p.Flow.Client, p.Addr), byAddr)
	if !found {
		return transport.Player{}
	}
	return s.tracked[i]
}

// teamOf takes the game's teams where it tells them, and otherwise the player's own or the admin's lists.
func (s *server) teamOf(p *roster.Player) string {
	if s.roster.HasTeams || p.Team != "" {
		return p.Team
	}
	return s.config.TeamOf(p.Addr.Addr())
}

func (s *server) reportedPing(p *roster.Player) balancer.Ping {
	engine := s.config.Game.Ping
	ping := balancer.Ping{
		At:          s.roster.Updated,
		Valid:       p.HasPing,
		RTT:         p.Ping,
		WholeFrames: engine.WholeFrames && !s.dryRun, // a dry run cannot probe
		FromClient:  engine.FromClient,
	}
	ping.Window, ping.Step, ping.Limit = engine.Accuracy(p.Flow.Gap)
	return ping
}

// stampedDelay is the delay that a flow's packets get now: none, if there are none.
func stampedDelay(flow *loader.Flow) time.Duration {
	if !roster.Active(flow) {
		return 0
	}
	return flow.Stamped
}
