package rules

import (
	"fmt"

	"evenping/internal/bpfobj"
	"evenping/loader/internal/bpfmaps"
)

// LearnAllClients adds or removes a UDP game's rule for any client. A TCP game always has one.
func (r *Rules) LearnAllClients(game bpfmaps.Source, learn bool) (err error) {
	set, ok := r.delays[game]
	if !ok {
		return fmt.Errorf("there is no game on port %d", game.Port)
	}
	if set.anyClient == learn || game.Protocol == bpfobj.CProtocolPROTOCOL_TCP {
		return nil
	}

	// The rule adds no delay, so no flow has to look its rules up again.
	delays := r.maps[bpfobj.CMapDelays]
	if learn {
		err = delays.Put(game.ToAnyClient(), bpfobj.CRule{})
	} else {
		err = bpfmaps.Delete(delays, game.ToAnyClient())
	}
	if err != nil {
		return fmt.Errorf("changing the rule for all clients of port %d: %w", game.Port, explainFull(err))
	}
	set.anyClient = learn
	return nil
}
