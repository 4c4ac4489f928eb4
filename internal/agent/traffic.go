package agent

import (
	"evenping/balancer"
	"evenping/internal/game"
	"evenping/loader"
)

// learnsUnlisted reports whether the kernel times a polled server's clients before a poll has listed them.
// That levels a newcomer a cycle sooner, and wakes an idle server. It needs a format that is known to tell game
// packets from answers to queries, or any stranger's query would start a flow.
func (s *server) learnsUnlisted() bool {
	polled := s.config.Game.Roster == game.FromRcon
	trusted := s.config.Game.Packets.Confirmed || s.config.Source == balancer.Wire
	readInKernel := trusted && s.config.Format != loader.Opaque && s.config.Format != loader.Sampled
	// With another ping source, the server may share its port with another game, and then no format is read.
	onWire := s.config.Source == balancer.Auto || s.config.Source == balancer.Wire
	return polled && readInKernel && onWire && !s.dryRun
}

// followRosterSource starts over when a server's players begin or cease to come from its traffic.
// That depends on the server's version, which only a poll tells.
func (s *server) followRosterSource() {
	if s.roster.FromTraffic == s.fromTraffic {
		return
	}
	s.fromTraffic = s.roster.FromTraffic

	controls := s.balancer.Controls()
	s.balancer = balancer.New(s.balancerSettings())
	_ = s.balancer.Restore(controls) // they were accepted under the same limits
}

func (s *server) balancerSettings() balancer.Settings {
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
