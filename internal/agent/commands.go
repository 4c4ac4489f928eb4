package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenping/api"
	"evenping/internal/control"
	"evenping/internal/matchlog"
)

// beginCommand waits for the command before. It fails once the agent stops:
// a request can outlive the socket, and must not reach a datapath that is being closed.
func (a *agent) beginCommand() error {
	a.commands.Lock()
	if a.stopping {
		a.commands.Unlock()
		return errors.New("the agent is stopping")
	}
	return nil
}

func (a *agent) endCommand() { a.commands.Unlock() }

// SetLag replaces the lag of the same client and scope. A delay of 0 clears it.
func (a *agent) SetLag(by control.Caller, request api.LagRequest) (api.Lag, error) {
	if err := control.CheckLag(request); err != nil {
		return api.Lag{}, err
	}
	lag := api.Lag{Addr: onTheWire(request.Addr), Scope: request.Scope, Delay: request.Delay}
	if request.For > 0 {
		lag.Until = time.Now().Add(request.For.Duration())
	}
	if err := a.beginCommand(); err != nil {
		return api.Lag{}, err
	}
	defer a.endCommand()
	if err := a.lags.set(lag); err != nil {
		return api.Lag{}, err
	}
	a.logLag(by, matchlog.SetLag, lag, request.For.Duration())
	a.save()
	return lag, nil
}

// ClearLags clears what matches the parts of the request that are given.
func (a *agent) ClearLags(by control.Caller, request api.LagRequest) ([]api.Lag, error) {
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	cleared, err := a.lags.clearRequested(request)
	if err != nil {
		return nil, err
	}
	for _, lag := range cleared {
		a.logLag(by, matchlog.ClearLag, lag, 0)
	}
	a.save()
	return cleared, nil
}

// expireLags need not save: a lag's end is saved with it.
func (a *agent) expireLags() {
	ended, err := a.lags.clearExpired()
	if err != nil {
		a.log.Error().Err(err).Msg("ending a lag")
		return
	}
	for _, lag := range ended {
		a.logLag("", matchlog.LagExpired, lag, 0)
	}
}

func (a *agent) logLag(by control.Caller, action matchlog.Action, lag api.Lag, lasts time.Duration) {
	a.log.Info().Str("by", string(by)).Stringer("addr", lag.Addr).Float64("delay_ms", float64(lag.Delay)).
		Msg(string(action))
	a.record(by, matchlog.Command{
		Action: action, Server: lag.Server, Addr: lag.Addr, Value: lag.Delay.Duration(), For: lasts,
	})
}

// Referee takes effect with the next cycle, within a second.
func (a *agent) Referee(by control.Caller, request api.MatchRequest) ([]api.Match, error) {
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	matches, err := a.referee(request)
	if err != nil {
		return nil, err
	}
	for _, m := range matches {
		a.log.Info().Str("by", string(by)).Str("server", m.Server).Bool("paused", m.Paused).
			Float64("locked_at_ms", float64(m.LockedAt)).Msg(string(request.Action))
	}
	a.record(by, matchlog.Command{
		Action: matchlog.Action(request.Action), Server: request.Server, Value: request.Target.Duration(),
	})
	a.save()
	return matches, nil
}

// referee changes all the selected servers, or none.
func (a *agent) referee(request api.MatchRequest) ([]api.Match, error) {
	servers, err := a.selectServers(request.Server)
	if err != nil {
		return nil, err
	}
	// No cycle may change a target between the check and the lock.
	for _, s := range servers {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	target := request.Target.Duration()
	if request.Action == api.Lock {
		for _, s := range servers {
			if err := s.balancer.CheckLock(target); err != nil {
				return nil, api.BadRequest(fmt.Sprintf("%s: %v", s.config.Name, err))
			}
		}
	}

	var matches []api.Match
	for _, s := range servers {
		switch request.Action {
		case api.Pause, api.Resume:
			s.balancer.Pause(request.Action == api.Pause)
		case api.Lock:
			_ = s.balancer.Lock(target) // checked above
		case api.Unlock:
			s.balancer.Unlock()
		default:
			return nil, api.BadRequest(fmt.Sprintf("unknown action %q", request.Action))
		}
		c := s.balancer.Controls()
		matches = append(matches, api.Match{Server: s.config.Name, Paused: c.Paused, LockedAt: api.ToMillis(c.Lock)})
	}
	return matches, nil
}

// selectServers returns the named server, or all for no name.
func (a *agent) selectServers(name string) ([]*server, error) {
	servers := a.currentServers()
	if name == "" {
		if len(servers) == 0 {
			return nil, api.BadRequest("the agent has no server")
		}
		return servers, nil
	}
	var names []string
	for _, s := range servers {
		if s.config.Name == name {
			return []*server{s}, nil
		}
		names = append(names, s.config.Name)
	}
	return nil, noSuchServer(name, names)
}

func noSuchServer(name string, names []string) error {
	const most = 20
	slices.Sort(names)
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	list := cmp.Or(strings.Join(names, ", "), "none")
	return api.BadRequest(fmt.Sprintf("no server is named %q; the agent has: %s", name, list))
}
