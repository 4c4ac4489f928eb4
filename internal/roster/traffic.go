package roster

import (
	"time"

	"evenping/internal/measure"
	"evenping/loader"
)

// Traffic is the Source of a server whose packets the kernel reads. Each client that it sends data to is a player.
type Traffic struct {
	cannotAsk

	// onlyIdentified leaves out the flows whose client has acknowledged nothing.
	onlyIdentified bool
	labels         labels
}

// NewTraffic names its players "PREFIX-1", "PREFIX-2" and so on.
func NewTraffic(prefix string) *Traffic {
	return &Traffic{labels: labels{prefix: prefix}}
}

// NewUDPTraffic leaves out the flows whose client has acknowledged nothing.
// A server keeps sending to one who has asked to connect and never came.
func NewUDPTraffic() *Traffic {
	return &Traffic{onlyIdentified: true, labels: labels{prefix: "player"}}
}

// Resume lets the players keep their names.
func (t *Traffic) Resume(players []Player) { t.labels.resume(players) }

// Roster makes a player of each flow.
func (t *Traffic) Roster(traffic measure.Traffic) Roster {
	flows := traffic.Flows
	players := make([]Player, 0, len(flows))
	t.labels.nextRound()
	for i := range flows {
		flow := &flows[i]
		if flow.Client.Port() == 0 {
			continue // not one client, but all those past a rule's quota
		}
		if t.onlyIdentified && !flow.Identified {
			continue
		}
		if last := len(players) - 1; last >= 0 && players[last].Addr == flow.Client {
			// The same client port, to another of the host's addresses.
			if !players[last].Flow.Active() {
				players[last].Flow = flow
			}
			continue
		}
		// Manual lags can teach the kernel more flows than a game may have.
		if len(players) == loader.MaxPlayers {
			break
		}
		l := t.labels.of(flow.Client)
		players = append(players, Player{Slot: l.slot, Name: l.name, Addr: flow.Client, Flow: flow, Sharing: 1})
	}
	return Roster{Players: players, FromTraffic: true, Updated: time.Now()}
}
