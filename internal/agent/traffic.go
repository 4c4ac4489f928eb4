package agent

import "evenping/balancer"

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
