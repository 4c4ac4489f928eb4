package agent

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/control"
	"evenping/internal/discovery"
	"evenping/internal/game"
	"evenping/internal/matchlog"
	"evenping/internal/roster"
	"evenping/internal/transport"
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
func (a *agent) Reload(by control.Caller) (api.Reloaded, error) {
	if err := a.beginCommand(); err != nil {
		return api.Reloaded{}, err
	}
	defer a.endCommand()
	a.systemd.reloading()
	defer a.systemd.ready()

	result, err := a.reload()
	a.mu.Lock()
	a.configErr = err
	a.mu.Unlock()
	if err != nil {
		a.log.Error().Err(err).Msg("the configuration is refused, and the old one goes on")
		return api.Reloaded{}, fmt.Errorf("%w; the old configuration goes on", err)
	}

	a.warn(result.Warnings)
	a.log.Info().Int("added", result.Added).Int("changed", result.Changed).Int("removed", result.Removed).
		Int("kept", result.Kept).Msg("reloaded")
	a.record(by, matchlog.Command{Action: matchlog.Reload})
	a.endOrphanedMatches(by)
	a.save()
	return result, nil
}

func (a *agent) reload() (api.Reloaded, error) {
	list, err := a.discovery.List()
	if err != nil {
		return api.Reloaded{}, api.BadRequest(err.Error())
	}
	return a.applyServers(list, a.containers, nil)
}

// applyServers makes the servers those of the config file and the containers, or changes nothing.
// saved has a referee's controls for servers that are new, by name.
func (a *agent) applyServers(
	file discovery.List, containers discovery.Containers, saved map[string]balancer.Controls,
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
	undoLags, err := a.lags.setServers(servers)
	if err != nil {
		return err
	}
	if err := a.datapath.SetGames(games); err != nil {
		return errors.Join(err, undoLags())
	}
	return nil
}

// replaceServers does not touch a server that is unchanged.
// One that has changed starts over, with its controls, its exemptions and its players' delays.
func (a *agent) replaceServers(list discovery.List, saved map[string]balancer.Controls) api.Reloaded {
	result := api.Reloaded{Warnings: append([]string{}, list.Warnings...)}
	running := make(map[string]*server, len(a.servers))
	for _, s := range a.servers {
		running[s.config.Name] = s
	}

	a.servers = nil
	for _, wanted := range list.Servers {
		old := running[wanted.Name]
		delete(running, wanted.Name)
		if old != nil && old.config.Equal(wanted) {
			result.Kept++
			a.servers = append(a.servers, old)
			continue
		}

		controls := saved[wanted.Name]
		if old == nil {
			result.Added++
		} else {
			result.Changed++
			old.stop()
			controls = old.controls()
		}
		s := a.startServer(wanted)
		if old != nil {
			s.setExemptions(old.exemptions())
		}
		if err := s.balancer.Restore(controls); err != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s is unlocked: %v", wanted.Name, err))
		}
		a.servers = append(a.servers, s)
	}

	for _, removed := range running {
		result.Removed++
		removed.stop()
	}
	a.heads.setServers(a.servers)
	return result
}

func (a *agent) startServer(c config.Server) *server {
	s := newServer(c, a.datapath, a.log)
	if c.Format == loader.Sampled {
		s.tracker = transport.NewTracker(c.Game.Packets.Format)
	}
	if c.Source == balancer.ICMP {
		s.echoes = &echoes{pinger: a.pinger}
	}
	s.source = a.rosterSource(s)
	ctx, stop := context.WithCancel(a.ctx)
	s.stop = stop
	a.background.Go(func() { s.source.Run(ctx) })
	return s
}

// rosterSource is the one place that knows where a server's players come from.
func (a *agent) rosterSource(s *server) roster.Source {
	c := &s.config
	var latest []loader.Flow
	flows := func() []loader.Flow {
		latest = a.datapath.AppendFlows(latest[:0], c.Packets(), netip.AddrPort{})
		return latest
	}
	switch {
	case c.Game.Roster == game.FromRcon:
		return a.polledSource(s, flows)
	case c.Game.Roster == game.FromPush:
		return roster.NewPushed(flows)
	case s.tracker != nil:
		return roster.NewExchanges(func() []transport.Player { return s.tracked }, flows)
	case c.Game.Protocol == game.UDP:
		return roster.NewUDPTraffic(flows)
	}
	return roster.NewTraffic(string(c.Game.Protocol), flows)
}

func (a *agent) polledSource(s *server, flows roster.Flows) *roster.Polled {
	c := &s.config
	return roster.NewPolled(roster.PolledOptions{
		Rcon:        c.Game.Rcon,
		Addr:        c.Rcon,
		Credentials: c,
		Connect:     func() roster.Console { return a.connect(*c) },
		Refusals:    a.refusals,
		FirstPoll:   a.schedule.FirstPoll(c.Interval),
		Interval:    c.Interval,
		Flows:       flows,
		MayIdle:     s.learnsUnlisted(),
		Log:         s.log,
	})
}
