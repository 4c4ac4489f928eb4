package agent

import (
	"os"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/agent/state"
	"evenping/internal/config"
)

// How often a save that has failed is tried again, and containers are saved as being still in use.
const saveRetry = 10 * time.Second

// How often a running match is saved. After a crash, the time since then is not known to have been level.
const saveMatchesEvery = 2 * time.Second

// A saved state that cannot be used whole is kept under its name with this added.
const asideSuffix = ".unread"

// loadState puts a file that it cannot read aside: that is no reason to leave a match unequal.
func (a *agent) loadState() state.State {
	if a.statePath == "" {
		return state.State{}
	}
	saved, err := state.Load(a.statePath)
	if err != nil {
		aside := a.statePath + asideSuffix
		moveErr := os.Rename(a.statePath, aside)
		a.log.Error().Err(err).AnErr("moving", moveErr).
			Msg("locks, pauses, exemptions and manual lags from before are not in force; their file is kept as " + aside)
	}
	return saved
}

// restoreLags goes on without the lags that it cannot set, and keeps a copy of the state that has them.
func (a *agent) restoreLags(saved state.State, servers []config.Server) {
	if err := a.lags.restore(saved.Lags, servers); err != nil {
		aside := a.statePath + asideSuffix
		copyErr := saved.Save(aside)
		a.log.Error().Err(err).AnErr("copying", copyErr).
			Msg("some manual lags from before are not in force; all are kept in " + aside)
	}
}

// save writes what must outlast a restart. The caller holds a.commands.
// A command stands even if it cannot be saved: a full disk must not keep a referee from pausing.
func (a *agent) save() {
	if a.statePath == "" {
		return
	}
	saved := state.State{Lags: a.lags.list(), Matches: map[string]state.Match{}, Refusals: a.refusals.All()}
	for _, s := range a.currentServers() {
		saved.Exemptions = append(saved.Exemptions, s.exemptions()...)
		if c := s.controls(); c.Paused || c.Lock != 0 {
			saved.Matches[s.config.Name] = state.Match{
				Paused:    c.Paused,
				Lock:      api.ToMillis(c.Lock),
				TeamLocks: mapValues(c.TeamLocks, api.ToMillis),
			}
		}
	}
	saved.Names = a.Names()
	a.matches.copyTo(&saved)
	if a.stopping {
		saved.Rosters = a.handOver()
	}
	if len(a.containers) > 0 {
		saved.Containers = a.containers
		saved.ContainersAt = time.Now()
	}
	a.saveErr = saved.Save(a.statePath)
	if a.saveErr != nil {
		a.log.Warn().Err(a.saveErr).Msg("matches, locks, pauses, exemptions and manual lags would not survive a restart")
	}
}

// saveRunningMatches leaves a disk that has failed to the slower retry. The caller holds a.commands.
func (a *agent) saveRunningMatches() {
	if a.saveErr == nil && len(a.matches.servers()) > 0 {
		a.save()
	}
}

// keepSaving saves what no command has: refused logins, running matches, containers, and what a full disk did not take.
func (a *agent) keepSaving() {
	retry := time.Tick(saveRetry)
	progress := time.Tick(saveMatchesEvery)
	for {
		changed := false
		select {
		case <-a.ctx.Done():
			return
		case <-a.refusals.Changed():
			changed = true
		case <-retry:
		case <-progress:
			a.commands.Lock()
			a.saveRunningMatches()
			a.commands.Unlock()
			continue
		}
		a.commands.Lock()
		if a.configCopyErr != nil {
			a.keepConfig()
		}
		if changed || a.saveErr != nil || len(a.containers) > 0 {
			a.save()
		}
		a.commands.Unlock()
	}
}

func savedControls(m state.Match) balancer.Controls {
	return balancer.Controls{
		Paused:    m.Paused,
		Lock:      m.Lock.Duration(),
		TeamLocks: mapValues(m.TeamLocks, api.Millis.Duration),
	}
}

// mapValues keeps a nil map nil.
func mapValues[From, To any](from map[string]From, convert func(From) To) map[string]To {
	if from == nil {
		return nil
	}
	to := make(map[string]To, len(from))
	for key, value := range from {
		to[key] = convert(value)
	}
	return to
}
