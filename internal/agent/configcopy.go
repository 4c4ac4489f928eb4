package agent

import "evenping/internal/config"

// HostError is a refusal of the host's settings, from before the agent has changed any delay.
type HostError struct{ error }

func (e HostError) Unwrap() error { return e.error }

// keepConfig stores the configuration in use for the next agent, in case the file has a mistake by then.
func (a *agent) keepConfig() {
	a.storeConfig(a.file.Copy.WithHostOf(a.startedWith))
}

// dropConfig is for a stop. Unless a match goes on, the next start is a fresh one, and a mistake should stop it.
func (a *agent) dropConfig() {
	if !a.referee.HasMatches() {
		a.storeConfig(config.Copy{})
	}
}

func (a *agent) storeConfig(c config.Copy) {
	if a.configCopyPath == "" {
		return
	}
	a.configCopyErr = c.Save(a.configCopyPath)
	if a.configCopyErr != nil {
		a.log.Warn().Err(a.configCopyErr).Msg("a restart with a mistake in the config file could not go on as now")
	}
}

// configWarnings tell a referee that the settings are not those of the file.
func (a *agent) configWarnings() []string {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.configErr == nil {
		return nil
	}
	return []string{"the config file was refused, and the agent runs on the last good one: see `evenping status`"}
}
