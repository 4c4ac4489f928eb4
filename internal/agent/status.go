package agent

import (
	"cmp"
	"fmt"

	"evenping/api"
	"evenping/balancer"
	"evenping/rcon"
)

// Status shows each server as of its last cycle.
func (a *agent) Status() api.Status {
	a.mu.RLock()
	servers, configErr := a.servers, a.configErr
	a.mu.RUnlock()

	status := api.Status{
		Devices: []api.Device{}, Servers: []api.Server{}, Lags: a.lags.list(), Version: a.version, ConfigError: errorText(configErr),
	}
	for _, d := range a.datapath.Devices() {
		status.Devices = append(status.Devices, api.Device{
			Name: d.Name, Backend: string(d.Backend), Why: d.Why, Fault: d.Fault, Warning: d.Warning,
			Held: d.Held, Shortened: d.Shortened, Unheld: d.Unheld, Dropped: d.Dropped, Unlearned: d.Unlearned, Repairs: d.Repairs,
		})
	}
	for _, s := range servers {
		status.Servers = append(status.Servers, s.status())
	}
	return status
}

func (s *server) status() api.Server {
	s.mu.Lock()
	defer s.mu.Unlock()

	c, polls := s.balancer.Controls(), s.roster.polls
	status := api.Server{
		Name: s.config.Name, State: s.roster.state(), Error: cmp.Or(errorText(s.roster.err), errorText(s.applyErr)),
		Target: api.ToMillis(cmp.Or(c.Lock, s.target)), Policy: string(s.config.Policy), Paused: c.Paused, Locked: c.Lock != 0,
		Players: []api.Player{}, Skipped: []api.Skipped{},
		Game: s.config.Game.Name, Polls: polls.count, PollErrors: polls.failed, PollTime: api.ToMillis(polls.took),
	}
	if s.congested {
		status.Error = cmp.Or(status.Error, "so much is sent again that the link seems full, and the target is not raised")
	}
	if s.dry && s.config.Streams {
		status.Error = "a dry run sees no connections"
	}
	for _, seat := range s.seats {
		status.Players = append(status.Players, s.playerStatus(seat))
	}
	for _, row := range s.roster.skipped {
		if row.Skip == rcon.Relayed {
			status.Players = append(status.Players, api.Player{
				Slot: row.Slot, Name: row.Name, Addr: row.Addr, Reported: new(api.ToMillis(row.Ping)), Reason: api.NotDelayable,
				Note: "the player comes through Steam's relay, and this stand-in address never appears on the wire",
			})
			continue
		}
		status.Skipped = append(status.Skipped, api.Skipped{Slot: row.Slot, Name: row.Name, Reason: string(row.Skip)})
	}
	return status
}

func (s *server) playerStatus(seat seat) api.Player {
	player := api.Player{
		Slot: seat.Slot, Name: seat.Name, Addr: cmp.Or(seat.flow.Client, seat.Addr), Team: seat.team,
		Target: api.ToMillis(seat.Target), Added: api.ToMillis(seat.Added), Stamped: api.ToMillis(seat.stamped()),
		Source: string(seat.Source), Packets: seat.flow.Packets, Reason: string(seat.Reason), Note: s.note(seat),
	}
	if seat.Source != "" {
		player.Base = new(api.ToMillis(seat.Base))
	}
	if seat.Skip == "" {
		player.Reported = new(api.ToMillis(seat.Ping))
	}
	return player
}

func (s *server) note(seat seat) string {
	switch {
	case s.dry:
		return "dry run: nothing is applied, or timed on the wire"
	case seat.Reason == api.NotDelayable:
		return seat.unseen.cause
	case seat.Reason == balancer.NotApplied:
		return "the round trip does not answer to the delay, which is not raised further"
	case s.config.Streams:
		return ""
	case seat.Skip == rcon.Connecting:
		return "still connecting"
	case seat.Skip == rcon.NoPing:
		return "the game has no ping for this player"
	case seat.sharing > 1 && seat.Source != balancer.Wire:
		return fmt.Sprintf("%d players share this address, and so the smallest of their delays", seat.sharing)
	case seat.guessed:
		return fmt.Sprintf("%d players share this address. Each flow has its own delay, but cannot be matched to a name", seat.sharing)
	case seat.Source == balancer.Rcon && s.config.Source == balancer.Auto:
		return "the wire gives no believable round trips, so the game's coarser ping is used"
	}
	return ""
}
