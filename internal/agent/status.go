package agent

import (
	"cmp"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/game"
	"evenping/internal/referee/verdict"
	"evenping/loader"
)

// Status shows each server as of its last cycle.
func (a *agent) Status() api.Status { return a.referee.Show(a.unjudgedStatus()) }

func (a *agent) unjudgedStatus() api.Status {
	a.mu.RLock()
	servers := a.servers
	configErr := a.configErr
	refused := a.refused
	discoveryErrors := a.discoveryStatus()
	a.mu.RUnlock()

	status := api.Status{
		Devices:     []api.Device{},
		Servers:     []api.Server{},
		Version:     a.version,
		ConfigError: errorText(configErr),

		RefusedContainers: refused,
		DiscoveryErrors:   discoveryErrors,
		PortErrors:        a.portErrors,
	}
	for _, device := range a.datapath.Devices() {
		status.Devices = append(status.Devices, deviceStatus(device))
	}
	for _, s := range servers {
		status.Servers = append(status.Servers, s.Status())
	}
	return status
}

func deviceStatus(d loader.Device) api.Device {
	return api.Device{
		Name: d.Name, Backend: string(d.Backend), Why: d.Why, Fault: d.Fault, Warning: d.Warning,
		Held: d.Held, Shortened: d.Shortened, Unheld: d.Unheld, Dropped: d.Dropped, Unlearned: d.Unlearned,
		Repairs: d.Repairs,
	}
}

// Status is as of the last cycle.
func (s *server) Status() api.Server {
	s.mu.Lock()
	defer s.mu.Unlock()

	controls := s.balancer.Controls()
	status := api.Server{
		Name:       s.config.Name,
		Game:       s.config.Game.Family(),
		Roster:     string(s.config.Game.Roster),
		Map:        s.roster.Map,
		State:      s.roster.State(),
		Error:      s.errorStatus(),
		Target:     api.ToMillis(cmp.Or(controls.Lock, s.target)),
		Policy:     string(s.config.Policy),
		Paused:     controls.Paused,
		Locked:     controls.Lock != 0,
		Players:    make([]api.Player, 0, len(s.players)),
		Skipped:    append([]api.Skipped{}, s.roster.Skipped...),
		Exemptions: s.rulings.Exemptions,
		Warnings:   s.warnings(),
		Polls:      s.roster.Polls.Count,
		PollErrors: s.roster.Polls.Failed,
		PollTime:   api.ToMillis(s.roster.Polls.Took),
	}
	for i := range s.players {
		player := s.playerStatus(&s.players[i])
		player.Recent, player.Loading = s.recentPlay(i)
		addQuality(&player, s.balancer.Quality(i))
		status.Players = append(status.Players, player)
	}
	for _, p := range s.roster.Hidden {
		status.Players = append(status.Players, api.Player{
			Slot: p.Slot, Name: p.Name, Addr: p.Addr,
			Reported: new(api.ToMillis(p.Ping)), Reason: api.NotDelayable, Note: p.Note,
		})
	}
	status.Teams = verdict.Teams(status.Players)
	return status
}

// recentPlay gives a player's Recent and Loading. One whose packets are being timed plays, whatever the game reports.
func (s *server) recentPlay(index int) (recent *api.Millis, loading bool) {
	p := &s.players[index]
	rtt, timed := s.balancer.Recent(index)
	if timed && rtt != p.Base {
		recent = new(api.ToMillis(rtt))
	}
	lacksPing := s.config.Game.Roster == game.FromRcon && !p.HasPing
	return recent, !timed && p.reason != api.NoAnswer && (p.Connecting || lacksPing)
}

func addQuality(player *api.Player, q balancer.Quality) {
	if q.HasJitter {
		player.Jitter = new(api.ToMillis(q.Jitter))
	}
	if q.HasLoss {
		player.Loss = new(100 * q.Loss)
	}
	player.Varying = q.Varying
	if q.Varying && player.Note == "" {
		player.Note = "the round trip keeps changing, so the player is levelled on its mean"
	}
}

// errorStatus names the server's worst trouble, or is empty.
func (s *server) errorStatus() string {
	switch {
	case s.dryRun && (s.fromTraffic || s.config.Game.Roster == game.FromTraffic):
		return "a dry run sees no connections"
	case s.roster.Err != nil:
		return s.roster.Err.Error()
	case s.applyErr != nil:
		return s.applyErr.Error()
	case s.congested:
		return "so much is sent again that the link seems full, and the target is not raised"
	}
	return ""
}

func (s *server) playerStatus(p *playerState) api.Player {
	player := api.Player{
		Slot:    p.Slot,
		Name:    p.Name,
		Addr:    cmp.Or(p.Flow.Client, p.Addr),
		Team:    s.teamOf(p.Player),
		Target:  api.ToMillis(p.Target),
		Added:   api.ToMillis(p.Added),
		Stamped: api.ToMillis(p.Flow.CurrentDelay()),
		Source:  s.sourceName(p),
		Format:  s.meter.Tracked(p.Addr, p.Flow).Format,
		Packets: p.Flow.Packets,
		Reason:  string(p.reason),
		Note:    s.note(p),
		Above:   api.ToMillis(p.Excess),
	}
	if p.reason == balancer.Equalized && p.lacksDelay() {
		player.Reason = api.Ramping
	}
	if p.Source != "" {
		player.Base = new(api.ToMillis(p.Base))
		player.Uncertainty = api.ToMillis(p.Uncertainty)
	}
	if p.HasPing {
		player.Reported = new(api.ToMillis(p.Ping))
	}
	return player
}

// sourceName tells a pushed ping from one that rcon has given, which the balancer does not.
func (s *server) sourceName(p *playerState) string {
	if p.Source == balancer.Rcon && s.config.Game.Roster == game.FromPush {
		return string(config.PushedPings)
	}
	return string(p.Source)
}
