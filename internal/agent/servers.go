package agent

import (
	"context"
	"errors"
	"fmt"
	"os"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/agent/state"
	"evenping/internal/config"
	"evenping/internal/discovery"
	"evenping/internal/game"
	"evenping/internal/measure"
	"evenping/internal/referee"
	"evenping/internal/referee/matchlog"
	"evenping/internal/roster"
	"evenping/loader"
)

func (a *agent) reloadOn(signals <-chan os.Signal) {
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-signals:
			_, _ = a.Reload("") // it logs the outcome
		}
	}
}

// Reload lists the servers again. If the new list cannot be used, the old one goes on.
func (a *agent) Reload(by referee.Caller) (api.Reloaded, error) {
	if err := a.store.Begin(); err != nil {
		return api.Reloaded{}, err
	}
	defer a.store.End()
	a.systemd.reloading()
	defer a.systemd.ready()

	result, err := a.reload()
	a.mu.Lock()
	a.configErr = err
	a.mu.Unlock()
	a.systemd.configStatus(err)
	if err != nil {
		a.log.Error().Err(err).Msg("the configuration is refused, and the old one goes on")
		return api.Reloaded{}, fmt.Errorf("%w; the old configuration goes on", err)
	}

	a.warn(result.Warnings)
	a.log.Info().Int("added", result.Added).Int("changed", result.Changed).Int("removed", result.Removed).
		Int("kept", result.Kept).Msg("reloaded")
	a.matchLog.Command(matchlog.Command{Action: matchlog.Reload, By: string(by)})
	a.referee.EndOrphanedMatches(by)
	a.keepConfig()
	a.store.Save()
	return result, nil
}

func (a *agent) reload() (api.Reloaded, error) {
	list, err := a.discovery.List()
	if err != nil {
		return api.Reloaded{}, api.BadRequest(err.Error())
	}
	return a.applyServers(list, a.containers, state.State{})
}

// applyServers makes the servers those of the config file and the containers, or changes nothing.
// saved has the controls and the players of servers that are new.
func (a *agent) applyServers(
	file discovery.List, containers discovery.Containers, saved state.State,
) (api.Reloaded, error) {
	list, containers := containers.Admit(file)
	a.mu.Lock()
	defer a.mu.Unlock()

	// Only the kernel can refuse, so it goes first.
	if err := a.applyToKernel(list.Servers); err != nil {
		return api.Reloaded{}, err
	}
	a.file = file
	a.containers = containers
	a.setRefused(list.Refused)
	var rconAddrs []string
	for _, s := range list.Servers {
		rconAddrs = append(rconAddrs, s.Rcon)
	}
	a.refusals.KeepOnly(rconAddrs)
	return a.replaceServers(list, saved), nil
}

// applyToKernel changes the lags before the games, since only the lags can be put back as they were.
func (a *agent) applyToKernel(servers []config.Server) error {
	games := make(map[loader.Source]loader.Format, len(servers))
	for _, s := range servers {
		games[s.Packets()] = s.Format
	}
	undoLags, err := a.referee.SetServers(servers)
	if err != nil {
		return err
	}
	if err := a.datapath.SetGames(games); err != nil {
		return errors.Join(err, undoLags())
	}
	return nil
}

// replaceServers does not touch a server that is unchanged.
func (a *agent) replaceServers(list discovery.List, saved state.State) api.Reloaded {
	result := api.Reloaded{Warnings: append([]string{}, list.Warnings...)}
	running := make(map[string]*server, len(a.servers))
	for _, s := range a.servers {
		running[s.config.Name] = s
	}

	a.servers = nil
	for _, wanted := range list.Servers {
		old := running[wanted.Name]
		delete(running, wanted.Name)
		s := old
		var lockErr error
		switch {
		case old == nil:
			result.Added++
			s, lockErr = a.startServer(wanted, saved.ControlsOf(wanted.Name), saved.Rosters[wanted.Name])
			s.SetRulings(referee.Rulings{Exemptions: saved.Exemptions, Names: saved.Names}.For(&wanted))
		case old.config.Equal(wanted):
			result.Kept++
		case old.config.MeasuresLike(wanted):
			result.Changed++
			lockErr = s.retune(wanted)
		default:
			result.Changed++
			old.stop()
			s, lockErr = a.startServer(wanted, old.controls(), old.handOver())
			s.SetRulings(old.Rulings().For(&wanted))
		}
		if lockErr != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s is unlocked: %v", wanted.Name, lockErr))
		}
		a.servers = append(a.servers, s)
	}

	for _, removed := range running {
		result.Removed++
		removed.stop()
	}
	return result
}

// startServer always starts one. The error says why its lock is dropped.
func (a *agent) startServer(c config.Server, controls balancer.Controls, players state.Roster) (*server, error) {
	s := newServer(c, a.datapath, a.log)
	s.meter = a.measuring.NewMeter(measure.Options{
		Game: c.Packets(), Packets: c.Game.Packets, Sampled: c.Format == loader.Sampled, Echo: c.Source == balancer.ICMP,
	})
	s.source = a.rosterSource(s)
	s.takeOver(players)
	ctx, stop := context.WithCancel(a.ctx)
	s.stop = func() {
		stop()
		s.meter.Close()
	}
	a.background.Go(func() { s.source.Run(ctx) })
	return s, s.balancer.Restore(controls)
}

// rosterSource is the one place that knows where a server's players come from.
func (a *agent) rosterSource(s *server) roster.Source {
	c := &s.config
	switch {
	case c.Game.Roster == game.FromRcon:
		return a.polledSource(s)
	case c.Game.Roster == game.FromPush:
		return roster.NewPushed()
	case c.Format == loader.Sampled:
		return roster.NewExchanges()
	case c.Game.Protocol == game.UDP:
		return roster.NewUDPTraffic()
	}
	return roster.NewTraffic(string(c.Game.Protocol))
}

func (a *agent) polledSource(s *server) *roster.Polled {
	c := &s.config
	return roster.NewPolled(roster.PolledOptions{
		Rcon:        c.Game.Rcon,
		Addr:        c.Rcon,
		Credentials: &s.login,
		Connect:     func() roster.Console { return a.connect(*s.login.Load()) },
		Refusals:    a.refusals,
		FirstPoll:   a.schedule.FirstPoll(c.Interval),
		Interval:    c.Interval,
		MayIdle:     s.learnsUnlisted(),
		Log:         s.log,
	})
}
