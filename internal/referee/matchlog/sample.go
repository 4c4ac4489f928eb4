package matchlog

import (
	"math"
	"slices"

	"evenping/api"
	"evenping/balancer"
)

// notableChange is the least change of a figure that is worth a sample of its own.
const notableChange api.Millis = 1

// NewSample is a server's status as the log has it, but with the players' true addresses.
func NewSample(server api.Server, lags []api.Lag) Sample { return newSample(server, lags, nil) }

// newSample takes from the host's lags those that reach the server's players.
func newSample(server api.Server, lags []api.Lag, m mask) Sample {
	sample := Sample{
		Server:  server.Name,
		State:   string(server.State),
		Error:   m.text(server.Error),
		Policy:  server.Policy,
		Paused:  server.Paused,
		Locked:  server.Locked,
		Target:  round(server.Target),
		Players: []Player{},
		Map:     server.Map,
		Match:   server.Match,
	}
	for _, p := range server.Players {
		if balancer.Reason(p.Reason) == balancer.Idle && p.Stamped == 0 {
			continue // a connection, not a player
		}
		sample.Players = append(sample.Players, newPlayer(p, m))
	}
	for _, lag := range lags {
		if lag.Server != "" && lag.Server != server.Name {
			continue
		}
		client := m.client(lag.Addr)
		if slices.ContainsFunc(sample.Players, func(p Player) bool { return client.Covers(p.Client) }) {
			sample.Lags = append(sample.Lags, Lag{Client: client, FromPort: lag.Port, Delay: lag.Delay})
		}
	}
	return sample
}

func newPlayer(p api.Player, m mask) Player {
	return Player{
		Slot:     p.Slot,
		Name:     p.Name,
		Client:   m.client(p.Addr),
		Team:     p.Team,
		Base:     roundOptional(p.Base),
		Added:    round(p.Added),
		Stamped:  round(p.Stamped),
		Reported: roundOptional(p.Reported),
		Source:   p.Source,
		Reason:   p.Reason,
		Note:     m.text(p.Note),
		Recent:   roundOptional(p.Recent),
		Loading:  p.Loading,

		Uncertainty: round(p.Uncertainty),
		Varying:     p.Varying,
		Jitter:      roundOptional(p.Jitter),
		Loss:        roundOptional(p.Loss),
	}
}

// round keeps one decimal. More would only fill the log.
func round[T ~float64](figure T) T { return T(math.Round(float64(figure)*10) / 10) }

func roundOptional[T ~float64](figure *T) *T {
	if figure == nil {
		return nil
	}
	return new(round(*figure))
}

// similarSamples ignores an error's wording, which changes all the time.
// In a match none are similar, so that a report can judge the same samples as the agent did.
func similarSamples(a, b Sample) bool {
	if b.Match != "" {
		return false
	}
	sameState := a.State == b.State && (a.Error == "") == (b.Error == "") && a.Map == b.Map && a.Match == b.Match
	sameControls := a.Policy == b.Policy && a.Paused == b.Paused && a.Locked == b.Locked && slices.Equal(a.Lags, b.Lags)
	return sameState && sameControls && near(a.Target, b.Target) && slices.EqualFunc(a.Players, b.Players, similarPlayers)
}

// similarPlayers ignores the game's own ping, the jitter and the loss, and small changes of the other figures.
func similarPlayers(a, b Player) bool {
	// What may differ is made equal, so that one comparison covers all the other fields.
	a.Reported = b.Reported
	a.Jitter = b.Jitter
	a.Loss = b.Loss
	if a.Base != nil && b.Base != nil && near(*a.Base, *b.Base) {
		if near(a.OwnRTT(), b.OwnRTT()) {
			a.Recent = b.Recent
		}
		a.Base = b.Base
	}
	if near(a.Uncertainty, b.Uncertainty) {
		a.Uncertainty = b.Uncertainty
	}
	if near(a.Added, b.Added) && near(a.Stamped, b.Stamped) {
		a.Added = b.Added
		a.Stamped = b.Stamped
	}
	return a == b
}

func near(a, b api.Millis) bool { return max(a-b, b-a) < notableChange }
