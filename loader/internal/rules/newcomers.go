package rules

import (
	"errors"
	"fmt"
	"time"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

// Newcomers says what happens to the clients of a UDP game who have no Delay. It is the game's rule for any client.
type Newcomers struct {
	// Learn has each client to whom the game sends game packets become a flow, as in a TCP game.
	Learn bool
	// Target, unless zero, has new clients become flows too, with a delay from the first packet on: Target less
	// their handshake's round trip, or nothing if that is unknown. In a Sampled game it is all of Target, and an
	// Opaque one has none. It lasts until they have a Delay, and at most 10 s.
	Target time.Duration
	// Game picks the packets that start such a flow in a Sampled game. For 2 s after Open or after the game is added,
	// all its clients look new.
	Game Selector
}

func (n Newcomers) needsRule() bool { return n.Learn || n.Target > 0 }

func (n Newcomers) rule() bpf.CRule {
	return bpf.CRule{
		Newcomers: bpf.CNewcomers{TargetNs: uint32(n.Target), Game: n.Game.forKernel(), Only: !n.Learn},
	}
}

func newcomersOf(rule *bpf.CRule) Newcomers {
	n := &rule.Newcomers
	return Newcomers{
		Learn:  !n.Only,
		Target: time.Duration(n.TargetNs),
		Game:   Selector{Offset: n.Game.Offset, Mask: n.Game.Mask, Value: n.Game.Value},
	}
}

// SetNewcomers writes or removes a UDP game's rule for any client. A TCP game always has one, which only learns.
func (r *Rules) SetNewcomers(game bpfmaps.Source, n Newcomers) error {
	set, ok := r.delays[game]
	if !ok {
		return fmt.Errorf("there is no game on port %d", game.Port)
	}
	if set.newcomers == n || game.Protocol == bpf.CProtocolPROTOCOL_TCP {
		return nil
	}
	if err := errors.Join(checkDelay(n.Target), n.Game.check()); err != nil {
		return fmt.Errorf("the newcomers' target on port %d: %w", game.Port, err)
	}

	// The generation stays, since newcomers read this rule with each packet, and no other flow depends on it.
	var err error
	delays := r.maps[bpf.CMapDelays]
	if n.needsRule() {
		err = delays.Put(game.ToAnyClient(), n.rule())
	} else {
		err = bpfmaps.Delete(delays, game.ToAnyClient())
	}
	if err != nil {
		return fmt.Errorf("changing the rule for all clients of port %d: %w", game.Port, explainFull(err))
	}
	r.players += r.forgedFlows(game, n) - r.forgedFlows(game, set.newcomers)
	set.newcomers = n
	return nil
}
