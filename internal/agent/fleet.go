package agent

import (
	"context"
	"fmt"
	"math"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/control"
	"evenping/internal/matchlog"
	"evenping/loader"
)

// Among hundreds of servers, waking for each poll alone would cost more than the poll.
const pollGrid = 20 * time.Millisecond

// Reload reads the configuration anew. If it is bad, the old one goes on.
func (a *agent) Reload(by control.Caller) (api.Reloaded, error) {
	a.commands.Lock()
	defer a.commands.Unlock()
	defer a.supervisor.reloading()()

	next, err := a.load()
	a.mu.Lock()
	a.configErr = err
	a.mu.Unlock()
	if err != nil {
		a.log.Error().Err(err).Msg("the configuration is refused, and the old one goes on")
		return api.Reloaded{}, api.BadRequest(err.Error() + "; the old configuration goes on")
	}

	result, err := a.configure(next, nil)
	if err != nil {
		a.log.Error().Err(err).Msg("reloading")
	}
	for _, key := range a.host.Differences(next.Host) {
		result.Warnings = append(result.Warnings, key+" has changed, which takes a restart")
	}
	for _, warning := range result.Warnings {
		a.log.Warn().Msg(warning)
	}
	a.log.Info().Int("added", result.Added).Int("changed", result.Changed).Int("removed", result.Removed).
		Int("kept", result.Kept).Msg("reloaded")
	a.record(by, matchlog.Command{Action: matchlog.Reload})
	a.save()
	return result, err
}

// configure makes the servers those of the configuration. One that has not changed
// is not touched. One that has starts over, with its controls and its players' delays.
func (a *agent) configure(c config.Config, controls map[string]balancer.Controls) (api.Reloaded, error) {
	a.mu.Lock()
	defer a.mu.Unlock()

	result, games := api.Reloaded{Warnings: append([]string{}, c.Warnings...)}, map[loader.Source]loader.Format{}
	old := make(map[string]*server, len(a.servers))
	for _, s := range a.servers {
		old[s.config.Name] = s
	}
	a.servers = nil
	for _, wanted := range c.Servers {
		games[wanted.Packets()] = wanted.Format
		before, referee := old[wanted.Name], controls[wanted.Name]
		delete(old, wanted.Name)
		switch {
		case before == nil:
			result.Added++
		case before.fingerprint == wanted.Fingerprint():
			result.Kept++
			a.servers = append(a.servers, before)
			continue
		default:
			result.Changed++
			before.stop()
			referee = before.balancer.Controls()
		}
		s := a.start(wanted)
		if err := s.balancer.Restore(referee); err != nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s is unlocked: %v", wanted.Name, err))
		}
		a.servers = append(a.servers, s)
	}
	for _, s := range old {
		result.Removed++
		s.stop()
	}
	if err := a.datapath.SetGames(games); err != nil {
		return result, err
	}
	return result, a.lags.follow(c.Servers)
}

func (a *agent) start(wanted config.Server) *server {
	s := newServer(wanted, a.datapath, a.log)
	c := &s.config
	ctx, stop := context.WithCancel(a.ctx)
	if s.stop = stop; !c.Game.HasRcon() {
		s.lister = &connections{config: c, datapath: a.datapath}
		return s
	}
	q := newQueue(c, a.connect, a.refusals, s.log)
	s.lister = q

	// Servers that are polled in step would make their host stutter. Multiples
	// of the golden ratio fill an interval evenly, however many there come to be.
	_, phase := math.Modf(float64(a.started) * math.Phi)
	first := time.Duration(phase*float64(c.Interval)).Truncate(pollGrid) - time.Since(a.born)%c.Interval
	if a.started++; first < -c.Interval/100 {
		first += c.Interval
	}
	a.queues.Add(1)
	every(ctx, first, c.Interval, func() { q.turn(ctx) }, func() {
		q.close()
		a.queues.Done()
	})
	return s
}
