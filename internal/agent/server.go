package agent

import (
	"cmp"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/loader"
	"evenping/rcon"
)

// Flows are learned only once a player is listed, so the first cycles see none.
const unseenLimit = 4 * time.Second

// lister says who is on a server.
type lister interface {
	// roster appends to humans.
	roster(humans []human) roster
	// offer shows it a cycle's outcome.
	offer([]seat)
}

// server equalizes one game server.
type server struct {
	config      config.Server
	fingerprint string
	packets     loader.Source
	lister      lister
	stop        func()
	datapath    datapath
	dry         bool
	log         zerolog.Logger
	born        time.Time

	mu       sync.Mutex
	balancer *balancer.Balancer
	// inherited are the delays from before a restart or a change of settings, until the players are listed.
	inherited map[netip.AddrPort]time.Duration
	// The outcome of the last cycle.
	roster    roster
	seats     []seat
	target    time.Duration
	congested bool
	applyErr  error
}

func newServer(c config.Server, dp datapath, log zerolog.Logger) *server {
	s := &server{
		fingerprint: c.Fingerprint(), packets: c.Packets(), datapath: dp, log: log.With().Str("server", c.Name).Logger(),
		born: time.Now(), inherited: dp.Delays(c.Packets()),
	}
	if _, s.dry = dp.(dryRun); s.dry && c.Game.HasRcon() {
		c.Announce, c.Source = false, balancer.Rcon // it neither adds nor sees anything
	}
	s.config, s.balancer = c, balancer.New(c.Settings)
	return s
}

// cycle runs once a second, on the latest answers from rcon and from the kernel.
func (s *server) cycle(d *desk, faulty bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.roster = s.lister.roster(d.humans[:0])
	if d.humans, s.roster.humans = s.roster.humans, nil; s.awaitsFirstAnswer() {
		return
	}
	if s.roster.expired() {
		s.balancer.Forget()
	}
	seats := d.seatPlayers(d.humans, s.seats, s.flows)
	plan := s.balancer.Step(s.round(d, seats, faulty))
	d.decisions = plan.Decisions
	for i := range seats {
		seats[i].Decision = plan.Decisions[i]
		s.follow(&seats[i])
	}
	s.apply(d, seats)
	s.lister.offer(seats)
	s.seats, s.target, s.congested, s.inherited = append(s.seats[:0], seats...), plan.Target, plan.Congested, nil
}

// awaitsFirstAnswer gives inherited delays the time that delays always have when rcon is silent.
func (s *server) awaitsFirstAnswer() bool {
	return len(s.inherited) > 0 && s.roster.answered.IsZero() && time.Since(s.born) < silenceLimit && !s.balancer.Controls().Paused
}

func (s *server) flows(flows []loader.Flow, client netip.AddrPort) []loader.Flow {
	return s.datapath.AppendFlows(flows, s.packets, client)
}

func (s *server) round(d *desk, seats []seat, faulty bool) balancer.Round {
	d.players, d.samples = d.players[:0], d.samples[:0]
	for i := range seats {
		seat, first := &seats[i], len(d.samples)
		for sample := range seat.flow.Samples() {
			d.samples = append(d.samples, balancer.Sample{Least: sample.Least, Most: sample.Most, Ack: balancer.Ack(sample.Ack)})
		}
		player := balancer.Player{
			Slot: seat.Slot, Addr: seat.Addr, Guessed: seat.guessed,
			Team: seat.team, Spectator: seat.spectator, Exempt: s.config.Exempt.Contain(seat.Addr.Addr()),
			Stamped: seat.stamped(), Ping: reportedPing(&s.config.Game, seat.Row, seat.flow.Gap),
			Samples: d.samples[first:], Certain: seat.flow.Certain, Resent: int(seat.flow.Resent),
			Inherited: cmp.Or(s.inherited[seat.flow.Client], s.inherited[seat.Addr]),
		}
		player.Ping.At = s.roster.answered
		d.players = append(d.players, player)
	}
	return balancer.Round{Now: time.Now(), Players: d.players, Faulty: faulty, Room: d.decisions}
}

func reportedPing(game *rcon.Game, row rcon.Row, gap time.Duration) balancer.Ping {
	ping := balancer.Ping{Valid: row.Skip == "", RTT: row.Ping}
	ping.Window, ping.Step, ping.Limit = game.PingAccuracy(gap)
	return ping
}

// apply gives a shared address its players' smallest delay, and each of their flows its own.
func (s *server) apply(d *desk, seats []seat) {
	d.delays = d.delays[:0]
	for i := range seats {
		seat := &seats[i]
		d.delays = append(d.delays, loader.Delay{Client: seat.Addr, Added: seat.Added})
		if seat.sharing > 1 && seat.flow.Client.IsValid() && seat.flow.Client != seat.Addr {
			d.delays = append(d.delays, loader.Delay{Client: seat.flow.Client, Added: seat.Added})
		}
	}
	err := s.datapath.SetDelays(s.packets, d.delays)
	if err != nil && errorText(err) != errorText(s.applyErr) {
		s.log.Error().Err(err).Msg("applying the delays")
	}
	s.applyErr = err
}

var newcomer = seat{Decision: balancer.Decision{Reason: balancer.Measuring}}

// follow notes a player to whom no packets are seen, and logs what has changed.
func (s *server) follow(now *seat) {
	before := cmp.Or(now.before, &newcomer)
	if now.before = nil; now.Skip == "" && !active(now.flow) && !s.dry {
		now.unseen = cmp.Or(before.unseen, &absence{since: time.Now()})
	}
	if now.unseen != nil && time.Since(now.unseen.since) >= unseenLimit {
		if now.Reason = api.NotDelayable; now.unseen.cause == "" {
			now.unseen.cause = fmt.Sprintf("no packets from port %d to this address are seen; %s", s.config.GamePort,
				cmp.Or(s.datapath.WhyUnseen(now.Addr.Addr()), "check interface and game_port, and whether a relay or a proxy hides the player's address"))
		}
	}

	// Anyone can open a TCP connection, and must not fill the log with it.
	passing := now.Reason == balancer.Idle && now.Added == before.Added
	if passing || before.Added == now.Added && before.Reason == now.Reason && before.Source == now.Source {
		return
	}
	level, message := zerolog.InfoLevel, "delay set"
	if now.Reason == balancer.NotApplied || now.Reason == api.NotDelayable {
		level, message = zerolog.WarnLevel, s.note(*now)
	}
	s.log.WithLevel(level).Int("slot", now.Slot).Str("player", now.Name).Stringer("addr", now.Addr).Str("source", string(now.Source)).
		Float64("base_ms", tenths(now.Base)).Float64("added_ms", tenths(now.Added)).Float64("target_ms", tenths(now.Target)).
		Str("reason", string(now.Reason)).Msg(message)
}

// tenths is milliseconds, to one decimal.
func tenths(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond).Microseconds()) / 1000
}
