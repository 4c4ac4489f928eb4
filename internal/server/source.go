package server

import (
	"evenping/balancer"
	"evenping/internal/game"
	"evenping/internal/roster"
	"evenping/loader"
)

// newSource is the one place that knows where a server's players come from.
func newSource(s *Server, host Host) roster.Source {
	c := &s.config
	switch {
	case c.Game.Roster == game.FromRcon:
		return newPolled(s, host)
	case c.Game.Roster == game.FromPush:
		return roster.NewPushed()
	case c.Format == loader.Sampled:
		return roster.NewExchanges()
	case c.Game.Protocol == game.UDP:
		return roster.NewUDPTraffic()
	}
	return roster.NewTraffic(string(c.Game.Protocol))
}

func newPolled(s *Server, host Host) *roster.Polled {
	c := &s.config
	return roster.NewPolled(roster.PolledOptions{
		Rcon:        c.Game.Rcon,
		Addr:        c.Rcon,
		Credentials: &s.login,
		Connect:     func() roster.Console { return host.Connect(*s.login.Load()) },
		Refusals:    host.Refusals,
		FirstPoll:   host.Schedule.FirstPoll(c.Interval),
		Interval:    c.Interval,
		MayIdle:     learnsUnlisted(&s.parts),
		Log:         s.log,
	})
}

// learnsUnlisted reports whether the kernel times a polled server's clients before a poll has listed them.
// That levels a newcomer a cycle sooner, and wakes an idle server. It needs a format that is known to tell game
// packets from answers to queries, or any stranger's query would start a flow.
func learnsUnlisted(s *parts) bool {
	polled := s.config.Game.Roster == game.FromRcon
	trusted := s.config.Game.Packets.Confirmed || s.config.Source == balancer.Wire
	readInKernel := trusted && s.config.Format != loader.Opaque && s.config.Format != loader.Sampled
	// With another ping source, the server may share its port with another game, and then no format is read.
	onWire := s.config.Source == balancer.Auto || s.config.Source == balancer.Wire
	return polled && readInKernel && onWire && !s.dryRun
}

func balancerSettings(s *parts) balancer.Settings {
	settings := s.config.Settings
	settings.FromTraffic = s.fromTraffic
	switch {
	case s.fromTraffic:
		settings.Source = balancer.Wire // no ping is reported
	case s.dryRun:
		settings.Source = balancer.Rcon // a dry run sees no packets
	}
	return settings
}
