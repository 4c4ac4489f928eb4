// Package referee has what a person decides on top of the balancing: matches, locks, exemptions, names and lags.
package referee

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// Caller says who gave a command, such as "alice (uid 1000)". It is empty if nobody is known.
type Caller string

// Server is a game server as a referee sees it.
type Server interface {
	Config() *config.Server
	// Status, Clients and HasTeams are as of the last cycle.
	Status() api.Server
	// StatusIn is Status, with the players in a buffer if that is large enough.
	StatusIn(buffer []api.Player) api.Server
	Clients() []Client
	HasTeams() bool
	// SetRulings takes effect with the next cycle.
	Rulings() Rulings
	SetRulings(Rulings)
	// Hold keeps the server's cycle from running until release is called.
	Hold() (controls Controls, release func())
	// RefreshRoles asks the game who is a spectator. SettledSince says that a cycle has used an answer
	// from after that time, and the latest rulings.
	RefreshRoles()
	SettledSince(time.Time) bool
	// Say tells all players something, if the game can.
	Say(text string)
	// InheritsDelays reports, before the first cycle, whether delays have outlasted a restart.
	InheritsDelays() bool
}

// Store lets one command at a time change things, and saves them.
type Store interface {
	// Begin waits for the command before. It fails once the agent stops.
	Begin() error
	Save()
	// SaveSoon saves within a few seconds.
	SaveSoon()
	End()
}

// Servers returns those that the agent has now.
type Servers func() []Server

// Options join a referee to the agent.
type Options struct {
	Servers  Servers
	Store    Store
	Datapath Datapath
	// Warnings are those that the agent has for the start of a match.
	Warnings func() []string
	// Stopping is closed when the agent stops.
	Stopping <-chan struct{}

	Log     zerolog.Logger
	Publish func(api.Event)
	// MatchLog is nil if there is none. RecordAll has it record the servers without a match too.
	MatchLog  *matchlog.Log
	RecordAll bool
}

// Referee takes the commands for all of an agent's servers.
type Referee struct {
	opts    Options
	store   Store
	journal journal
	lags    lags
	matches matches
}

// New returns a referee who has decided nothing yet.
func New(opts Options) *Referee {
	return &Referee{
		opts:    opts,
		store:   opts.Store,
		journal: journal{log: opts.Log, matchLog: opts.MatchLog, publish: opts.Publish},
		lags:    lags{datapath: opts.Datapath},
		matches: matches{running: map[string]*RunningMatch{}, between: map[string]*verdict.Judge{}},
	}
}

// Cycle follows the servers' cycles. It ends the lags whose time is up, judges each server, and records that.
// host gives the status without its servers.
func (r *Referee) Cycle(host func() api.Status) {
	ended, err := r.lags.clearExpired() // this needs no save: a lag's end is saved with it
	if err != nil {
		r.opts.Log.Error().Err(err).Msg("ending a lag")
	}
	r.journal.lags("", matchlog.LagExpired, 0, ended...)

	lags := r.lags.all()
	var recorded []api.Server
	var buffer []api.Player // with hundreds of servers, their players would be half of the agent's garbage
	for _, s := range r.opts.Servers() {
		if !r.opts.RecordAll && !r.matches.isDue(s.Config().Name) {
			continue
		}
		server := s.StatusIn(buffer)
		buffer = server.Players
		changes := r.matches.judge(&server, lags)
		r.journal.incidents(server.Name, server.Match, changes)
		if r.opts.RecordAll || server.Match != "" {
			r.matches.addTo(&server, lags)
			recorded = append(recorded, server)
			buffer = nil
		}
	}
	r.matches.forgetGone()

	if r.opts.MatchLog != nil && (r.opts.RecordAll || len(recorded) > 0) {
		status := host()
		status.Servers = recorded
		status.Lags = lags
		r.opts.MatchLog.Record(status)
	}
}

// Show adds the lags to a status, and to each server its match and what the judge says of it.
func (r *Referee) Show(status api.Status) api.Status {
	status.Lags = r.lags.list()
	for i := range status.Servers {
		r.matches.addTo(&status.Servers[i], status.Lags)
	}
	return status
}

// HasMatches reports whether any is running.
func (r *Referee) HasMatches() bool { return len(r.matches.servers()) > 0 }

// named returns the server of that name, or all for no name.
func (all Servers) named(name string) ([]Server, error) {
	servers := all()
	if name == "" {
		if len(servers) == 0 {
			return nil, api.BadRequest("the agent has no server")
		}
		return servers, nil
	}
	var names []string
	for _, s := range servers {
		if s.Config().Name == name {
			return []Server{s}, nil
		}
		names = append(names, s.Config().Name)
	}
	return nil, noSuchServer(name, names)
}

func noSuchServer(name string, names []string) error {
	slices.Sort(names)
	list := cmp.Or(shortList(names), "none")
	return api.BadRequest(fmt.Sprintf("no server is named %q; the agent has: %s", name, list))
}
