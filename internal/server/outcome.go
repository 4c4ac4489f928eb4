package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"evenping/balancer"
	"evenping/internal/game"
	"evenping/internal/measure"
	"evenping/internal/roster"
)

// outcome is what the last cycle decided and found. The status shows it.
type outcome struct {
	*parts
	players   []playerState
	target    time.Duration
	congested bool
	applyErr  error

	previousMap        string
	loggedTeamsWarning string
}

// playerState is a player with what the last cycle decided and found.
type playerState struct {
	*roster.Player
	balancer.Decision
	// problem is nil if nothing seems wrong.
	problem *problem
	// reason is that of a problem that has lasted, or else the balancer's.
	reason  balancer.Reason
	answers answerWatch
	// The next cycle overwrites the Player and their flow, and compares them with these.
	id      roster.ID
	stamped time.Duration
}

// lacksDelay reports whether the player's latest packet had clearly less delay than was decided.
func (p *playerState) lacksDelay() bool {
	const tolerance = 2 * time.Millisecond
	return p.Flow.Stamped < p.Added-tolerance
}

// newcomer stands for the cycle before a player's first.
var newcomer = playerState{reason: balancer.Measuring}

// update keeps a cycle's plan, looks for problems, and logs what has changed.
func (o *outcome) update(b *Buffers, plan balancer.Plan, applyErr error) {
	if applyErr != nil && (o.applyErr == nil || applyErr.Error() != o.applyErr.Error()) {
		o.log.Error().Err(applyErr).Msg("applying the delays")
	}
	o.applyErr = applyErr
	o.target = plan.Target
	o.congested = plan.Congested

	b.before = append(b.before[:0], o.players...)
	o.updatePlayers(b.before, plan.Decisions)
	o.previousMap = o.roster.Map
	o.logTeamsWarning()
}

func (o *outcome) updatePlayers(past []playerState, decisions []balancer.Decision) {
	previous := previousStates(past, o.roster.Players)
	if len(o.players) != len(decisions) {
		o.players = make([]playerState, len(decisions))
	}
	for i, decision := range decisions {
		p := &o.roster.Players[i]
		o.players[i] = playerState{Player: p, Decision: decision, id: p.ID(), stamped: p.Flow.Stamped}
	}
	o.watchPackets()
	for i := range o.players {
		p := &o.players[i]
		before := previous[i]
		p.answers = o.watchAnswers(i, before.answers)
		p.problem = o.findProblem(p, before)
		p.reason = p.Reason
		if p.problem.confirmed() {
			p.reason = p.problem.reason
		}
		o.logChange(p, before)
	}
}

func (o *outcome) watchPackets() {
	watched := slices.Grow(make([]measure.Watched, 0, 64), len(o.players)) // a usual server's fit on the stack
	for i := range o.players {
		if p := &o.players[i]; !p.Spectator && !p.Connecting {
			watched = append(watched, measure.Watched{Flow: p.Flow, Reason: p.Reason})
		}
	}
	o.meter.WatchRates(watched)
}

// previousStates returns each player's state among those of the last cycle.
func previousStates(states []playerState, players []roster.Player) []*playerState {
	previous := make([]*playerState, len(players))
	var byID map[roster.ID]*playerState // needed only when somebody has come or gone
	for i := range players {
		id := players[i].ID()
		if i < len(states) && states[i].id == id {
			previous[i] = &states[i]
			continue
		}
		if byID == nil {
			byID = indexByID(states)
		}
		previous[i] = cmp.Or(byID[id], &newcomer)
	}
	return previous
}

func indexByID(states []playerState) map[roster.ID]*playerState {
	byID := make(map[roster.ID]*playerState, len(states))
	for i := range states {
		byID[states[i].id] = &states[i]
	}
	return byID
}

func (o *outcome) logChange(p *playerState, before *playerState) {
	sameDelay := p.Added == before.Added
	sameSide := (p.Excess > 0) == (before.Excess > 0)
	if sameDelay && sameSide && p.reason == before.reason && p.Source == before.Source {
		return
	}
	// Anyone can open a TCP connection, and must not fill the log with it.
	if sameDelay && p.reason == balancer.Idle {
		return
	}

	level := zerolog.InfoLevel
	message := "delay set"
	if p.problem.confirmed() || p.reason == balancer.NotApplied || p.Excess > 0 {
		level = zerolog.WarnLevel
		message = o.note(p)
	}
	o.log.WithLevel(level).
		Int("slot", p.Slot).Str("player", p.Name).Stringer("addr", p.Addr).Str("source", o.sourceName(p)).
		Float64("base_ms", roundedMillis(p.Base)).
		Float64("added_ms", roundedMillis(p.Added)).
		Float64("target_ms", roundedMillis(p.Target)).
		Str("reason", string(p.reason)).Msg(message)
}

// roundedMillis has one decimal.
func roundedMillis(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond).Microseconds()) / 1000
}

// note tells an admin the most important thing about a player that their reason does not, or is empty.
func (o *outcome) note(p *playerState) string {
	switch {
	case o.dryRun:
		return "dry run: nothing is applied, or timed on the wire"
	case p.problem.confirmed():
		return p.problem.cause
	case p.reason == balancer.NotApplied:
		return "the round trip does not answer to the delay, which is not raised further"
	case p.reason == balancer.NeedsReconnect:
		return "with more delay the game would send everything twice, unless the player reconnects"
	case p.Excess > 0:
		return o.describeExcess(p, "this player's own round trip")
	case p.reason == balancer.Newcomer:
		return fmt.Sprintf("this player may raise the target after playing for %s (join_grace)", o.config.JoinGrace)
	case p.Note != "":
		return p.Note
	case p.Unknown && o.config.Game.Roster == game.FromTraffic:
		return "this client has only just connected, and has no say in the target until more acknowledgements fit"
	case p.Unknown:
		return "the game has not said yet whether this is a player or a spectator"
	case awaitsReport(o, p, nil):
		return "this player's handshake was not seen, and Steam's networking shows a ping only every 20 to 30 s"
	case p.Sharing > 1 && p.Source != balancer.Wire:
		return fmt.Sprintf("%d players share this address, and so the smallest of their delays", p.Sharing)
	case p.Guessed:
		return fmt.Sprintf("%d players share this address. Each flow has its own delay, but cannot be matched to a name",
			p.Sharing)
	}
	return measurementNote(p.Decision)
}

var fallbackCauses = map[balancer.Fallback]string{
	balancer.NoSamples:      "no round trip can be timed on the wire",
	balancer.Implausible:    "the round trips on the wire do not fit the game's ping",
	balancer.FormatUnproven: "the packet format has not yet proved itself on this server",
	balancer.MostNotTimed:   "most other players cannot be timed on the wire",
}

// measurementNote says why a player is measured worse than they might be, or is empty.
func measurementNote(d balancer.Decision) string {
	const notable = 10 * time.Millisecond
	var notes []string
	if d.Fallback != "" {
		notes = append(notes, fallbackCauses[d.Fallback]+", so the game's coarser ping is used")
	}
	switch {
	case d.Reason == balancer.Uncertain && d.Range != (balancer.Range{}):
		notes = append(notes, "another player may be slower than the target, so delays may be too short")
	case d.Uncertainty > notable || d.Reason == balancer.Uncertain:
		notes = append(notes, fmt.Sprintf("the round trip is known only to within %d ms, so delays may be too short",
			d.Uncertainty.Milliseconds()))
	}
	return strings.Join(notes, "; ")
}
