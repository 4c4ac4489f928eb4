package agent

import (
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"evenping/balancer"
	"evenping/internal/agent/state"
	"evenping/internal/config"
	"evenping/internal/measure"
	"evenping/internal/referee"
	"evenping/internal/roster"
	"evenping/loader"
)

// server equalizes one game server.
type server struct {
	// config's Tuning changes under both agent.commands and mu. login is a copy for those who hold neither.
	config   config.Server
	login    login
	source   roster.Source
	stop     func() // ends the source's and the meter's work
	datapath datapath
	dryRun   bool
	log      zerolog.Logger
	started  time.Time
	meter    *measure.Meter

	mu       sync.Mutex
	balancer *balancer.Balancer
	// fromTraffic says that the balancer is one for players who come from the traffic.
	fromTraffic bool
	// inherited are the delays from before a restart or a change of settings, until the players are listed.
	inherited map[netip.AddrPort]time.Duration
	// takenOver has the players from then, and earlier the ranges of those who are not listed yet.
	takenOver state.Roster
	earlier   map[netip.AddrPort]balancer.Range
	// unlistedSince says since when packets go to addresses that players have left from.
	unlistedSince map[netip.Addr]time.Time

	// rulingsChanged says that no cycle has used the rulings yet.
	rulings        referee.Rulings
	rulingsChanged bool

	// The outcome of the last cycle.
	roster    roster.Roster
	players   []playerState
	target    time.Duration
	congested bool
	applyErr  error

	// listed are the roster's players as their source gave them, without a referee's or the config file's names.
	listed []roster.Player

	loggedTeamsWarning string
}

func newServer(c config.Server, dp datapath, log zerolog.Logger) *server {
	_, dry := dp.(dryRun)
	s := &server{
		config:      c,
		datapath:    dp,
		dryRun:      dry,
		log:         log.With().Str("server", c.Name).Logger(),
		started:     time.Now(),
		fromTraffic: c.FromTraffic,
		inherited:   dp.Delays(c.Packets()),
	}
	s.login.Store(&c)
	s.balancer = balancer.New(s.balancerSettings())
	return s
}

// login gives a server's current credentials.
type login struct{ atomic.Pointer[config.Server] }

func (l *login) Password() (string, error)      { return l.Load().Password() }
func (l *login) LoginID(password string) string { return l.Load().LoginID(password) }

// cycleBuffers is memory that the servers' cycles use in turn.
// With hundreds of servers, collecting it as garbage would be much of the agent's work.
type cycleBuffers struct {
	rounds roundBuilder
	delays []loader.Delay
	past   []pastState
}

// cycle runs once a second: it lists the players, decides their delays, and gives those to the kernel.
func (s *server) cycle(buffers *cycleBuffers, faulty bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.rulingsChanged = false
	s.expireHandover()
	buffers.past = appendPastStates(buffers.past[:0], s.players)
	s.roster = s.source.Roster(s.meter.Look())
	s.identify()
	if s.awaitsFirstRoster() {
		return
	}
	s.followRosterSource()
	if s.roster.Expired() {
		s.balancer.Forget()
	}

	plan := s.balancer.Step(buffers.rounds.build(s, faulty))
	s.inherited = nil
	s.target = plan.Target
	s.congested = plan.Congested

	buffers.delays = s.appendDelays(buffers.delays[:0], plan.Decisions)
	buffers.delays = s.appendReserved(buffers.delays, plan.Reserved)
	s.applyDelays(buffers.delays, plan.Newcomers)
	s.updatePlayers(buffers.past, plan.Decisions)
	s.logTeamsWarning()
	if s.config.Announce && !s.dryRun {
		s.announce()
	}
}

// awaitsFirstRoster gives inherited delays the time that delays always have when a server is silent.
func (s *server) awaitsFirstRoster() bool {
	waiting := len(s.inherited) > 0 && (s.roster.Updated.IsZero() || s.roster.Incomplete)
	return waiting && time.Since(s.started) < roster.SilenceLimit && !s.balancer.Controls().Paused
}

// appendDelays gives a shared address its players' smallest delay, and each of their flows its own.
func (s *server) appendDelays(delays []loader.Delay, decisions []balancer.Decision) []loader.Delay {
	for i, decision := range decisions {
		p := &s.roster.Players[i]
		delay := s.delayOf(p, decision)
		if p.Sharing > 1 && p.Flow.Client.IsValid() && p.Flow.Client != p.Addr {
			delays = append(delays, loader.Delay{Client: p.Addr, Added: decision.Added})
			delay.Client = p.Flow.Client
		}
		delays = append(delays, delay)
	}
	return delays
}

func (s *server) delayOf(p *roster.Player, d balancer.Decision) loader.Delay {
	tracked := s.meter.Tracked(p.Addr, p.Flow)
	return loader.Delay{
		Client:  p.Addr,
		Added:   d.Added,
		Move:    loader.Move{Shift: d.Move.Shift, For: d.Move.For, From: loader.Selector(tracked.Selector)},
		Limited: d.Limited,
		Limit:   d.Limit,
		StepUp:  tracked.Rise.AfterSpike,
	}
}

// newcomers has a target only where the kernel can tell a game's packets from its answers to queries.
func (s *server) newcomers(target time.Duration) loader.Newcomers {
	n := loader.Newcomers{Learn: s.fromTraffic || s.learnsUnlisted()}
	switch {
	case s.roster.Expired():
	case s.config.Format == loader.Sampled:
		if selector, known := s.meter.NewcomerSelector(); known {
			n.Target = target
			n.Game = selector
		}
	case n.Learn:
		n.Target = target
	}
	return n
}

func (s *server) applyDelays(delays []loader.Delay, newcomersTarget time.Duration) {
	err := errors.Join(
		s.datapath.SetDelays(s.config.Packets(), delays),
		s.datapath.SetNewcomers(s.config.Packets(), s.newcomers(newcomersTarget)),
	)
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
