package page

import (
	"cmp"
	"math"
	"slices"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/referee/verdict"
)

// More bars than this are of no use to a viewer. The gap still covers everyone.
const maxPlayers = 64

// view is all that the page learns of a server. It is filled field by field, so that nothing that is added to
// the status gets out by itself. Notes and errors can hold addresses, and are left out.
type view struct {
	Name  string `json:"name"`
	Match string `json:"match,omitempty"`
	Map   string `json:"map,omitempty"`
	summary
	Target *api.Millis `json:"target_ms"`
	Locked bool        `json:"locked"`

	Players []player `json:"players"`
	// More counts the players past maxPlayers.
	More int `json:"more"`

	// Tick counts the seconds that have been sampled.
	Tick    int    `json:"tick"`
	Targets series `json:"targets"`
}

type player struct {
	key playerKey
	// ID is never given again. Colour is the lowest number from 1 that was free on the server when the player came.
	ID     int    `json:"id"`
	Colour int    `json:"colour"`
	Name   string `json:"name"`
	Team   string `json:"team"`
	// Watching says that the player takes no part in the match.
	Watching bool   `json:"watching"`
	Remark   string `json:"remark,omitempty"`
	// Fault says that the judge names the player as not level. Remark then says why.
	Fault bool `json:"fault,omitempty"`

	Base   *api.Millis `json:"base_ms"`
	Result *api.Millis `json:"result_ms"`
	Target *api.Millis `json:"target_ms"`

	Bases   series `json:"bases"`
	Results series `json:"results"`
}

// newView has no chart yet.
func newView(name string, server api.Server) view {
	judged := verdict.Of(server)
	server.Players = withRecentBases(server.Players)
	v := view{
		Name:    name,
		Match:   matchName(server),
		Map:     publicText(server.Map),
		summary: summarize(server, judged),
		Locked:  server.Locked,
		Players: []player{},
	}
	if server.Target > 0 && !server.Paused {
		v.Target = tenths(server.Target)
	}
	for _, p := range server.Players {
		if balancer.Reason(p.Reason) != balancer.Idle {
			v.Players = append(v.Players, newPlayer(p, server.Paused, verdict.FaultOf(judged, p)))
		}
	}
	slices.SortFunc(v.Players, inListOrder)
	if len(v.Players) > maxPlayers {
		v.More = len(v.Players) - maxPlayers
		v.Players = slices.Clone(v.Players[:maxPlayers])
	}
	return v
}

// withRecentBases makes the bars follow a line as fast as a verdict does.
func withRecentBases(players []api.Player) []api.Player {
	players = slices.Clone(players)
	for i, p := range players {
		players[i].Base = cmp.Or(p.Recent, p.Base)
	}
	return players
}

func newPlayer(p api.Player, paused bool, fault *api.Incident) player {
	shown := player{
		key:      playerKey{p.Slot, p.Addr.Addr()},
		Name:     publicText(p.Name),
		Watching: !verdict.Competes(p.Reason) && fault == nil,
		Remark:   remark(p.Reason),
	}
	if p.Base != nil && p.Reason != api.NoAnswer {
		shown.Base = tenths(*p.Base)
		shown.Result = tenths(verdict.Result(p.Reason, *p.Base, p.Stamped))
	}
	if shown.Watching {
		return shown
	}
	if p.Loading {
		shown.Remark = "loading"
	}
	if fault != nil {
		shown.Remark = remark(fault.Reason)
		shown.Fault = true
	}
	shown.Team = publicText(p.Team)
	if p.Target > 0 && !paused {
		shown.Target = tenths(p.Target)
	}
	return shown
}

// inListOrder puts the teams first, then players without one, then those who watch.
func inListOrder(a, b player) int {
	return cmp.Or(cmp.Compare(a.group(), b.group()), cmp.Compare(a.Team, b.Team), cmp.Compare(a.key.slot, b.key.slot))
}

func (p player) group() int {
	switch {
	case p.Watching:
		return 2
	case p.Team == "":
		return 1
	}
	return 0
}

// remarks put the reasons into a player's words. Those who have what they should need none.
var remarks = map[balancer.Reason]string{
	balancer.Equalized:      "",
	balancer.Slowest:        "",
	balancer.Paused:         "",
	api.Ramping:             "adjusting",
	balancer.Uncertain:      "known only roughly",
	api.FewerPackets:        "gets fewer updates",
	balancer.Measuring:      "being measured",
	balancer.AboveMaxPing:   "too far to match",
	balancer.Newcomer:       "has just joined",
	balancer.NeedsReconnect: "has to reconnect",
	balancer.AtMaxAdded:     "at the largest delay",
	balancer.Exempt:         "exempt",
	balancer.Spectator:      "spectator",
	balancer.NoTeam:         "has no team",
	balancer.SharedAddress:  "shares a connection",
	balancer.NotApplied:     "the delay does not work",
	api.NotDelayable:        "cannot be delayed",
	api.Unmeasured:          "cannot be measured",
	balancer.AboveTarget:    "above the target",
	api.NoAnswer:            "does not answer",

	// Only the judge gives these.
	"below_target":      "below the target",
	"too_much_delay":    "line has become slower",
	"manual_lag":        "has a manual lag",
	"adjusting":         "still adjusting",
	"team_above_target": "puts the team above the target",
	"team_below_target": "puts the team below the target",
}

func remark(reason string) string {
	if text, known := remarks[balancer.Reason(reason)]; known {
		return text
	}
	return "not equalized"
}

func tenths(m api.Millis) *api.Millis { return new(api.Millis(math.Round(float64(m)*10) / 10)) }
