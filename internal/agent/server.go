package agent

import (
	"cmp"
	"net/netip"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/game"
	"evenping/internal/roster"
	"evenping/loader"
)

// server equalizes one game server.
type server struct {
	config   config.Server
	source   roster.Source
	stop     func() // ends the source's work
	datapath datapath
	dryRun   bool
	log      zerolog.Logger
	started  time.Time

	mu       sync.Mutex
	balancer *balancer.Balancer
	// inherited are the delays from before a restart or a change of settings, until the players are listed.
	inherited map[netip.AddrPort]time.Duration

	// The outcome of the last cycle.
	roster    roster.Roster
	players   []playerState
	target    time.Duration
	congested bool
	applyErr  error
}

func newServer(c config.Server, dp datapath, log zerolog.Logger) *server {
	_, dry := dp.(dryRun)
	settings := c.Settings
	if dry && c.Game.Roster == game.FromRcon {
		settings.Source = balancer.Rcon // a dry run sees no packets
	}
	return &server{
		config:    c,
		datapath:  dp,
		dryRun:    dry,
		log:       log.With().Str("server", c.Name).Logger(),
		started:   time.Now(),
		balancer:  balancer.New(settings),
		inherited: dp.Delays(c.Packets()),
	}
}

// cycle runs once a second: it lists the players, decides their delays, and gives those to the kernel.
func (s *server) cycle(faulty bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.roster = s.source.Roster()
	if s.awaitsFirstRoster() {
		return
	}
	if s.roster.Expired() {
		s.balancer.Forget()
	}

	plan := s.balancer.Step(s.round(faulty))
	s.inherited = nil
	s.target = plan.Target
	s.congested = plan.Congested

	s.applyDelays(plan.Decisions)
	s.updatePlayers(plan.Decisions)
	if s.config.Announce && !s.dryRun {
		s.announce()
	}
}

// awaitsFirstRoster gives inherited delays the time that delays always have when a server is silent.
func (s *server) awaitsFirstRoster() bool {
	waiting := len(s.inherited) > 0 && s.roster.Updated.IsZero()
	return waiting && time.Since(s.started) < roster.SilenceLimit && !s.balancer.Controls().Paused
}

// round puts the roster into the balancer's terms.
func (s *server) round(faulty bool) balancer.Round {
	players := make([]balancer.Player, len(s.roster.Players))
	for i := range players {
		p := &s.roster.Players[i]
		players[i] = balancer.Player{
			Slot:      p.Slot,
			Addr:      p.Addr,
			Team:      s.teamOf(p),
			Spectator: p.Spectator,
			Exempt:    s.config.Exempt.Contain(p.Addr.Addr()),
			Stamped:   stampedDelay(&p.Flow),
			Ping:      s.reportedPing(p),
			Samples:   samplesOf(&p.Flow),
			Guessed:   p.Guessed,
			Certain:   p.Flow.Certain,
			Resent:    int(p.Flow.Resent),
			Inherited: cmp.Or(s.inherited[p.Flow.Client], s.inherited[p.Addr]),
		}
	}
	return balancer.Round{Now: time.Now(), Players: players, Faulty: faulty}
}

// teamOf takes the game's word where it has one, and otherwise the admin's lists.
func (s *server) teamOf(p *roster.Player) string {
	if s.roster.HasTeams {
		return p.Team
	}
	return s.config.TeamOf(p.Addr.Addr())
}

func (s *server) reportedPing(p *roster.Player) balancer.Ping {
	ping := balancer.Ping{At: s.roster.Updated, Valid: p.HasPing, RTT: p.Ping}
	ping.Window, ping.Step, ping.Limit = s.config.Game.Ping.Accuracy(p.Flow.Gap)
	return ping
}

func samplesOf(flow *loader.Flow) []balancer.Sample {
	count := 0
	for range flow.Samples() {
		count++
	}
	samples := make([]balancer.Sample, 0, count)
	for sample := range flow.Samples() {
		samples = append(samples, balancer.Sample{Least: sample.Least, Most: sample.Most, Ack: balancer.Ack(sample.Ack)})
	}
	return samples
}

// stampedDelay is the delay that a flow's packets get now: none, if there are none.
func stampedDelay(flow *loader.Flow) time.Duration {
	if !roster.Active(flow) {
		return 0
	}
	return flow.Stamped
}

// applyDelays gives a shared address its players' smallest delay, and each of their flows its own.
func (s *server) applyDelays(decisions []balancer.Decision) {
	delays := make([]loader.Delay, 0, len(decisions))
	for i, decision := range decisions {
		p := &s.roster.Players[i]
		delays = append(delays, loader.Delay{Client: p.Addr, Added: decision.Added})
		if p.Sharing > 1 && p.Flow.Client.IsValid() && p.Flow.Client != p.Addr {
			delays = append(delays, loader.Delay{Client: p.Flow.Client, Added: decision.Added})
		}
	}
	err := s.datapath.SetDelays(s.config.Packets(), delays)
	if err != nil && errorText(err) != errorText(s.applyErr) {
		s.log.Error().Err(err).Msg("applying the delays")
	}
	s.applyErr = err
}

func (s *server) announce() {
	delays := make([]roster.Delay, len(s.players))
	for i, p := range s.players {
		delays[i] = roster.Delay{Player: p.Player, Decision: p.Decision, InDoubt: p.problem != nil}
	}
	s.source.Announce(delays)
}

func (s *server) controls() balancer.Controls {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.balancer.Controls()
}
