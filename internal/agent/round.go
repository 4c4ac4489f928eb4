package agent

import (
	"cmp"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/roster"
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
		player := s.meter.Read(p.Addr, p.Flow)
		player.Samples = b.addSamples(s, p)
		player.Slot = p.Slot
		player.Team = s.teamOf(p)
		player.Spectator = p.Spectator
		player.RoleUnknown = p.Unknown
		player.Guessed = p.Guessed
		player.Exempt = s.rulings.Exempts(&s.config, cmp.Or(p.Flow.Client, p.Addr))
		player.Ping = s.reportedPing(p)
		player.Inherited = cmp.Or(s.inherited[p.Flow.Client], s.inherited[p.Addr])
		player.Earlier = s.takeEarlier(p)
		b.players = append(b.players, player)
	}
	b.decisions = slices.Grow(b.decisions[:0], len(b.players))
	return balancer.Round{Now: time.Now(), Players: b.players, Faulty: faulty, Room: b.decisions}
}

// addSamples returns a player's new samples.
func (b *roundBuilder) addSamples(s *server, p *roster.Player) []balancer.Sample {
	first := len(b.samples)
	if s.config.Source == balancer.ICMP && !s.fromTraffic {
		b.samples = s.meter.AppendEchoSamples(b.samples, p.Addr, p.Flow)
	} else {
		b.samples = s.meter.AppendWireSamples(b.samples, p.Addr, p.Flow)
	}
	return b.samples[first:]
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
