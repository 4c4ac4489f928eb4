package agent

import (
	"fmt"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/game"
	"evenping/loader"
)

// warnings say why a match is not what its settings ask for. They name no player.
func (s *server) warnings() []string {
	warnings := []string{
		s.fewerPacketsWarning(), s.teamsWarning(), s.unmeasuredWarning(), s.rosterWarning(),
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

func (s *server) rosterWarning() string {
	if s.config.Game.Roster == game.FromTraffic && s.config.Game.LacksItsRcon() {
		return "no rcon is given, so the players come from the traffic: their names are unknown, " +
			"and spectators count as players"
	}
	return s.roster.Warning
}

// unmeasuredWarning tells of players who escape the delays, where the admin has a choice of sources.
func (s *server) unmeasuredWarning() string {
	count := s.countWith(api.Unmeasured)
	switch {
	case count == 0:
		return ""
	case s.config.Source == balancer.ICMP:
		return fmt.Sprintf("%d of %d players answer no echo requests, and get no delay", count, len(s.players))
	case s.config.Format == loader.Sampled:
		return fmt.Sprintf("%d of %d players are seen but cannot be timed, as in an encrypted game: "+
			`set ping_source = "icmp", or have a plugin push their pings (roster = "push"); `+
			"`evenping lag set` works without either", count, len(s.players))
	}
	return ""
}

func (s *server) fewerPacketsWarning() string {
	count := s.countWith(api.FewerPackets)
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("the match is not level: %d of %d players have fewer packets since their delay rose",
		count, len(s.players))
}

func (s *server) countWith(reason balancer.Reason) int {
	count := 0
	for i := range s.players {
		if s.players[i].reason == reason {
			count++
		}
	}
	return count
}

func (s *server) targetsArePerTeam() bool {
	return len(s.balancer.Controls().TeamLocks) > 0 && s.countTeams() > 0
}

// describeExcess says how far a player is above the target, or their team if it has its own.
func (s *server) describeExcess(p *playerState, who string) string {
	if s.targetsArePerTeam() {
		who = "the mean of team " + s.teamOf(p.Player)
	}
	kind := "fixed"
	if s.balancer.Controls().Lock != 0 {
		kind = "locked"
	}
	return fmt.Sprintf("%s is %d ms above the %s target of %d ms", who, wholeMillis(p.Excess), kind, wholeMillis(s.target))
}

func wholeMillis(d time.Duration) int64 { return d.Round(time.Millisecond).Milliseconds() }

// teamsWarning says when the policy teams has no two teams to compare.
func (s *server) teamsWarning() string {
	controls := s.balancer.Controls()
	if s.config.Policy != balancer.Teams || controls.Paused || controls.Lock != 0 || s.countPlaying() < 2 {
		return ""
	}
	switch s.countTeams() {
	case 0:
		return `the policy is "teams", but no player has a team, so it acts as "highest"`
	case 1:
		return `the policy is "teams", but only one team has players, so nobody is delayed`
	}
	return ""
}

// logTeamsWarning logs it when it begins or changes. That of a player above the target is logged with the player.
func (s *server) logTeamsWarning() {
	warning := s.teamsWarning()
	if warning != "" && warning != s.loggedTeamsWarning {
		s.log.Warn().Msg(warning)
	}
	s.loggedTeamsWarning = warning
}

func (s *server) countPlaying() int {
	count := 0
	for i := range s.players {
		if s.players[i].plays() {
			count++
		}
	}
	return count
}

func (s *server) countTeams() int {
	teams := map[string]bool{}
	for i := range s.players {
		p := &s.players[i]
		if team := s.teamOf(p.Player); team != "" && p.plays() {
			teams[team] = true
		}
	}
	return len(teams)
}

// plays reports whether a player is measured, and takes part in the match.
func (p *playerState) plays() bool {
	switch p.Reason {
	case balancer.Measuring, balancer.Exempt, balancer.Spectator, balancer.Idle:
		return false
	}
	return true
}
