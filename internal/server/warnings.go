package server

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
func (o *outcome) warnings() []string {
	warnings := []string{
		o.fewerPacketsWarning(), o.teamsWarning(), o.unmeasuredWarning(), o.rosterWarning(),
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

func (o *outcome) rosterWarning() string {
	if o.config.Game.Roster == game.FromTraffic && o.config.Game.LacksItsRcon() {
		return "no rcon is given, so the players come from the traffic: their names are unknown, " +
			"and spectators count as players"
	}
	return o.roster.Warning
}

// unmeasuredWarning tells of players who escape the delays, where the admin has a choice of sources.
func (o *outcome) unmeasuredWarning() string {
	count := o.countWith(api.Unmeasured)
	switch {
	case count == 0:
		return ""
	case o.config.Source == balancer.ICMP:
		return fmt.Sprintf("%d of %d players answer no echo requests, and get no delay", count, len(o.players))
	case o.config.Format == loader.Sampled:
		return fmt.Sprintf("%d of %d players are seen but cannot be timed, as in an encrypted game: "+
			`set ping_source = "icmp", or have a plugin push their pings (roster = "push"); `+
			"`evenping lag set` works without either", count, len(o.players))
	}
	return ""
}

func (o *outcome) fewerPacketsWarning() string {
	count := o.countWith(api.FewerPackets)
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("the match is not level: %d of %d players have fewer packets since their delay rose",
		count, len(o.players))
}

func (o *outcome) countWith(reason balancer.Reason) int {
	count := 0
	for i := range o.players {
		if o.players[i].reason == reason {
			count++
		}
	}
	return count
}

// describeExcess says how far a player is above the target, or their team if it has its own.
func (o *outcome) describeExcess(p *playerState, who string) string {
	if len(o.balancer.Controls().TeamLocks) > 0 && o.countTeams() > 0 {
		who = "the mean of team " + teamOf(o.parts, p.Player)
	}
	kind := "fixed"
	if o.balancer.Controls().Lock != 0 {
		kind = "locked"
	}
	return fmt.Sprintf("%s is %d ms above the %s target of %d ms", who, wholeMillis(p.Excess), kind, wholeMillis(o.target))
}

func wholeMillis(d time.Duration) int64 { return d.Round(time.Millisecond).Milliseconds() }

// teamsWarning says when the policy teams has no two teams to compare.
func (o *outcome) teamsWarning() string {
	controls := o.balancer.Controls()
	if o.config.Policy != balancer.Teams || controls.Paused || controls.Lock != 0 || o.countPlaying() < 2 {
		return ""
	}
	switch o.countTeams() {
	case 0:
		return `the policy is "teams", but no player has a team, so it acts as "highest"`
	case 1:
		return `the policy is "teams", but only one team has players, so nobody is delayed`
	}
	return ""
}

// logTeamsWarning logs it when it begins or changes. That of a player above the target is logged with the player.
func (o *outcome) logTeamsWarning() {
	warning := o.teamsWarning()
	if warning != "" && warning != o.loggedTeamsWarning {
		o.log.Warn().Msg(warning)
	}
	o.loggedTeamsWarning = warning
}

func (o *outcome) countPlaying() int {
	count := 0
	for i := range o.players {
		if o.players[i].plays() {
			count++
		}
	}
	return count
}

func (o *outcome) countTeams() int {
	teams := map[string]bool{}
	for i := range o.players {
		p := &o.players[i]
		if team := teamOf(o.parts, p.Player); team != "" && p.plays() {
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
