package agent

import (
	"cmp"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/roster"
	"evenping/loader"
)

// roundBuilder puts a server's roster into the balancer's terms. Each Round, and the decisions made from it,
// overwrite those before: with hundreds of servers, they would be most of the agent's garbage.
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
		b.players = append(b.players, balancer.Player{
			Slot:        p.Slot,
			Addr:        p.Addr,
			Team:        s.teamOf(p),
			Spectator:   p.Spectator,
			RoleUnknown: p.Unknown,
			Exempt:      s.isExempt(p),
			Stamped:     stampedDelay(p.Flow),
			Ping:        s.reportedPing(p),
			Samples:     b.addSamples(p.Flow),
			Guessed:     p.Guessed,
			Certain:     p.Flow.Certain,
			Resent:      int(p.Flow.Resent),
			Inherited:   cmp.Or(s.inherited[p.Flow.Client], s.inherited[p.Addr]),
		})
	}
	b.decisions = slices.Grow(b.decisions[:0], len(b.players))
	return balancer.Round{Now: time.Now(), Players: b.players, Faulty: faulty, Room: b.decisions}
}

// addSamples returns the flow's new samples.
func (b *roundBuilder) addSamples(flow *loader.Flow) []balancer.Sample {
	first := len(b.samples)
	for s := range flow.Samples() {
		b.samples = append(b.samples, balancer.Sample{Least: s.Least, Most: s.Most, Ack: balancer.Ack(s.Ack)})
	}
	return b.samples[first:]
}

// teamOf takes the game's teams where it tells them, and otherwise the admin's lists.
func (s *server) teamOf(p *roster.Player) string {
	if s.roster.HasTeams {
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
