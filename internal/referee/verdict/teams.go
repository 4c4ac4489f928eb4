package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"evenping/api"
)

// Teams returns each team's means over the players who compete, in the order of the teams' names.
func Teams(players []api.Player) []api.Team {
	sums := map[string]api.Team{}
	for _, p := range players {
		if p.Team == "" || p.Base == nil || !Competes(p.Reason) {
			continue
		}
		sum := sums[p.Team]
		sum.Players++
		sum.Base += *p.Base
		sum.Result += Result(p.Reason, *p.Base, p.Stamped)
		sums[p.Team] = sum
	}

	var teams []api.Team
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		sum := sums[name]
		mean := func(total api.Millis) api.Millis { return api.ToMillis((total / api.Millis(sum.Players)).Duration()) }
		teams = append(teams, api.Team{Name: name, Players: sum.Players, Base: mean(sum.Base), Result: mean(sum.Result)})
	}
	return teams
}

// DescribeTeams gives the means in one line, or nothing for no teams.
func DescribeTeams(teams []api.Team) string {
	if len(teams) == 0 {
		return ""
	}
	var parts []string
	for _, team := range teams {
		parts = append(parts, fmt.Sprintf("%s %.1f ms (base %.1f)", team.Name, team.Result, team.Base))
	}
	return "team means: " + strings.Join(parts, ", ")
}
