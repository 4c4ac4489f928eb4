package roster

import (
	"time"

	"evenping/internal/measure"
	"evenping/internal/measure/transport"
)

// Exchanges is the Source of a UDP server whose packets are read in user space. They show who plays.
type Exchanges struct {
	cannotAsk

	started time.Time

	labels  labels
	matcher matcher
}

// NewExchanges names its players "player-1", "player-2" and so on.
func NewExchanges() *Exchanges {
	return &Exchanges{started: time.Now(), labels: labels{prefix: "player"}}
}

// Resume expects that the measuring has those players too, so that nobody is left to be found.
func (e *Exchanges) Resume(players []Player) {
	e.labels.resume(players)
	e.started = time.Time{}
}

// Roster gives each player their flow.
func (e *Exchanges) Roster(traffic measure.Traffic) Roster {
	var players []Player
	e.labels.nextRound()
	for _, p := range traffic.Players {
		l := e.labels.of(p.Addr)
		role := Role{Unknown: p.Unproven}
		players = append(players, Player{Slot: l.slot, Name: l.name, Addr: p.Addr, Role: role, Sharing: 1})
	}
	e.matcher.match(players, traffic.Flows)
	return Roster{Players: players, Updated: time.Now(), Incomplete: time.Since(e.started) < transport.FindingTime}
}
