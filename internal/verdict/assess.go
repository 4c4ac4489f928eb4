package verdict

import (
	"cmp"
	"math"
	"slices"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/matchlog"
	"evenping/internal/spread"
)

// Kind says how a moment counts.
type Kind string

// The kinds. Only Level and NotLevel are playing time.
const (
	Level    Kind = "level"
	NotLevel Kind = "not_level"
	Off      Kind = "off"      // the delays are switched off
	Loading  Kind = "loading"  // too many players are loading a map
	Waiting  Kind = "waiting"  // fewer than two players or teams are measured
	Unlisted Kind = "unlisted" // the server does not say who plays
)

// Finding is what one sample shows.
type Finding struct {
	Kind  Kind `json:"kind"`
	Teams bool `json:"teams,omitempty"`
	// Unsure says that some round trip is known less exactly than the tolerance.
	Unsure bool `json:"unsure,omitempty"`
	// Faults say why it is NotLevel. They have no times.
	Faults []api.Incident `json:"faults,omitempty"`
}

// side is a player, or a team.
type side struct {
	team    string
	members []matchlog.Player
	// rtt is the mean of the members' results.
	rtt api.Millis
}

// Assess compares the players of a sample, or under the policy teams their teams' means.
func Assess(s matchlog.Sample, tolerance api.Millis) Finding {
	switch {
	case s.Paused:
		return Finding{Kind: Off}
	case s.State == string(api.Down), s.State == string(api.Refused) && len(s.Players) == 0:
		return Finding{Kind: Unlisted}
	}

	measured, unmeasurable, anyLoading := sortPlayers(s.Players)
	sides := sidesOf(measured, s.Policy)
	if len(sides)+len(unmeasurable) < 2 {
		if anyLoading {
			return Finding{Kind: Loading}
		}
		return Finding{Kind: Waiting}
	}

	finding := Finding{Kind: Level, Teams: len(sides) > 0 && sides[0].team != ""}
	finding.Unsure = slices.ContainsFunc(measured, func(p matchlog.Player) bool { return p.Uncertainty > tolerance })
	finding.Faults = compare(sides, s, tolerance)
	for _, p := range unmeasurable {
		finding.Faults = append(finding.Faults, blame(api.Incident{Target: s.Target}, p, p.Reason))
	}
	for _, p := range s.Players {
		if !p.Loading && isFaultAtAnyPing(p, tolerance) {
			finding.Faults = append(finding.Faults, blame(api.Incident{Target: s.Target}, p, p.Reason))
		}
	}
	if len(finding.Faults) > 0 {
		finding.Kind = NotLevel
	}
	return finding
}

// isFaultAtAnyPing reports whether a player is not known to be level, however well the figures agree.
func isFaultAtAnyPing(p matchlog.Player, tolerance api.Millis) bool {
	return p.Reason == api.FewerPackets || p.Reason == api.Uncertain && p.Uncertainty > tolerance
}

// sortPlayers leaves out those who do not play, and newcomers whose round trip or role is not known yet.
func sortPlayers(players []matchlog.Player) (measured, unmeasurable []matchlog.Player, anyLoading bool) {
	for _, p := range players {
		switch {
		case !Competes(p.Reason):
		case p.Base == nil && spread.IsFailure(p.Reason):
			unmeasurable = append(unmeasurable, p)
		case p.Loading:
			anyLoading = true
		case p.Base != nil && !isMeasuring(p):
			measured = append(measured, p)
		}
	}
	return measured, unmeasurable, anyLoading
}

// Competes reports whether a player with this reason takes part in the match.
func Competes(reason string) bool {
	switch balancer.Reason(reason) {
	case balancer.Spectator, balancer.Exempt, balancer.Idle:
		return false
	}
	return true
}

func isMeasuring(p matchlog.Player) bool { return balancer.Reason(p.Reason) == balancer.Measuring }

// sidesOf follows the balancer: where nobody has a team, the policy teams treats everyone as their own.
func sidesOf(players []matchlog.Player, policy string) []side {
	hasTeam := func(p matchlog.Player) bool { return p.Team != "" }
	byTeam := balancer.Policy(policy) == balancer.Teams && slices.ContainsFunc(players, hasTeam)

	var sides []side
	for _, p := range players {
		switch {
		case !byTeam:
			sides = append(sides, side{members: []matchlog.Player{p}})
		case hasTeam(p):
			sides = joinTeam(sides, p)
		}
	}
	for i := range sides {
		sides[i].rtt = mean(sides[i].members, result)
	}
	return sides
}

func joinTeam(sides []side, p matchlog.Player) []side {
	i := slices.IndexFunc(sides, func(s side) bool { return s.team == p.Team })
	if i < 0 {
		return append(sides, side{team: p.Team, members: []matchlog.Player{p}})
	}
	sides[i].members = append(sides[i].members, p)
	return sides
}

func mean(players []matchlog.Player, figure func(matchlog.Player) api.Millis) api.Millis {
	var sum api.Millis
	for _, p := range players {
		sum += figure(p)
	}
	return tenths(sum / api.Millis(len(players)))
}

func result(p matchlog.Player) api.Millis { return spread.Result(p.Reason, p.OwnRTT(), p.Stamped) }

// tenths keeps the log's precision, so that no rounding error decides a comparison with the tolerance.
func tenths(m api.Millis) api.Millis { return api.Millis(math.Round(float64(m)*10) / 10) }

// compare returns nothing if all sides are within the tolerance of each other.
// Otherwise it names those that are far from the target, or at least the farthest.
func compare(sides []side, s matchlog.Sample, tolerance api.Millis) (faults []api.Incident) {
	if len(sides) < 2 {
		return nil
	}
	byRTT := func(a, b side) int { return cmp.Compare(a.rtt, b.rtt) }
	least := slices.MinFunc(sides, byRTT).rtt
	most := slices.MaxFunc(sides, byRTT).rtt
	if tenths(most-least) <= tolerance {
		return nil
	}

	// Where all are on one side of the target, the nearest of them sets the standard.
	standard := min(max(s.Target, least), most)
	farthest := max(most-standard, standard-least)
	for _, side := range sides {
		distance := max(side.rtt-standard, standard-side.rtt)
		if distance > tolerance || distance == farthest {
			gap := tenths(max(side.rtt-least, most-side.rtt))
			fault := api.Incident{Team: side.team, RTT: side.rtt, Gap: gap, Target: s.Target}
			faults = append(faults, explain(fault, side.members, s.Lags))
		}
	}
	return faults
}

// Spread is how far apart the players or teams of a sample are, without their delays and with them.
// It is not known unless there are two to compare.
func Spread(s matchlog.Sample) (before, after api.Millis, known bool) {
	measured, _, _ := sortPlayers(s.Players)
	var own, results []api.Millis
	for _, side := range sidesOf(measured, s.Policy) {
		own = append(own, mean(side.members, matchlog.Player.OwnRTT))
		results = append(results, side.rtt)
	}
	if len(own) < 2 {
		return 0, 0, false
	}
	return slices.Max(own) - slices.Min(own), slices.Max(results) - slices.Min(results), true
}
