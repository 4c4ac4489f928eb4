package agent

import (
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/state"
)

// save writes what must outlast a restart. The caller holds a.commands.
// A command stands even if it cannot be saved: a full disk must not keep a referee from pausing.
func (a *agent) save() {
	if a.statePath == "" {
		return
	}
	saved := state.State{Lags: a.lags.list(), Matches: map[string]state.Match{}, Refusals: a.refusals.all()}
	for _, s := range a.snapshot() {
		s.mu.Lock()
		if c := s.balancer.Controls(); c.Paused || c.Lock != 0 {
			saved.Matches[s.config.Name] = state.Match{
				Paused: c.Paused, Lock: api.ToMillis(c.Lock), TeamLocks: mapValues(c.TeamLocks, api.ToMillis),
			}
		}
		s.mu.Unlock()
	}
	if a.saveErr = saved.Save(a.statePath); a.saveErr != nil {
		a.log.Warn().Err(a.saveErr).Msg("locks, pauses and manual lags would not survive a restart")
	}
}

// keepSaving saves what no command has: refused logins, and what a full disk did not take.
func (a *agent) keepSaving() {
	for retry := time.Tick(10 * time.Second); ; {
		due := false
		select {
		case <-a.ctx.Done():
			return
		case <-a.refusals.changed:
			due = true
		case <-retry:
		}
		a.commands.Lock()
		if due || a.saveErr != nil {
			a.save()
		}
		a.commands.Unlock()
	}
}

func savedControls(saved state.State) map[string]balancer.Controls {
	return mapValues(saved.Matches, func(m state.Match) balancer.Controls {
		return balancer.Controls{Paused: m.Paused, Lock: m.Lock.Duration(), TeamLocks: mapValues(m.TeamLocks, api.Millis.Duration)}
	})
}

// mapValues keeps a nil map nil.
func mapValues[From, To any](from map[string]From, convert func(From) To) (to map[string]To) {
	if from != nil {
		to = make(map[string]To, len(from))
	}
	for key, value := range from {
		to[key] = convert(value)
	}
	return to
}
