package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"evenping/api"
	"evenping/internal/agent/state"
	"evenping/internal/discovery"
	"evenping/internal/plain"
)

const (
	// A feed repeats its list every few seconds.
	feedSilenceLimit = 30 * time.Second
	// After a longer break, a saved container's address may be another's, who must not get its password.
	savedContainersLast = time.Minute
)

// FeedContainers takes the list of another program, such as evenping-kubernetes.
func (a *agent) FeedContainers(list api.ContainerList) (api.ContainersAccepted, error) {
	if !a.origins.Feed {
		return api.ContainersAccepted{}, api.BadRequest("the agent's config has no [discovery.feed]")
	}
	if slices.ContainsFunc(list.Containers, func(c api.Container) bool { return c.ID == "" }) {
		return api.ContainersAccepted{}, api.BadRequest("each container needs an id")
	}
	err := a.setContainers(discovery.FromFeed, list.Containers)
	a.noteDiscovery(discovery.FromFeed, err)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastFeed = time.Now()
	return api.ContainersAccepted{Refused: append([]api.RefusedContainer{}, a.refused...)}, err
}

// takeDockerReport keeps the containers as they are while the engine is away.
func (a *agent) takeDockerReport(containers []api.Container, err error) {
	if err == nil {
		err = a.setContainers(discovery.FromDocker, containers)
	}
	if a.ctx.Err() == nil {
		a.noteDiscovery(discovery.FromDocker, err)
	}
}

// setContainers replaces those of one source.
func (a *agent) setContainers(origin discovery.Origin, listed []api.Container) error {
	if err := a.store.Begin(); err != nil {
		return err
	}
	defer a.store.End()

	containers, changed := a.containers.Replace(origin, listed)
	if !changed {
		return nil
	}
	result, err := a.applyServers(a.file, containers, state.State{})
	if err != nil {
		return err
	}
	if result.Added+result.Changed+result.Removed > 0 {
		a.log.Info().Int("added", result.Added).Int("changed", result.Changed).Int("removed", result.Removed).
			Msg("the containers have changed")
	}
	a.warn(result.Warnings[len(a.file.Warnings):]) // the file's own have been logged
	a.referee.EndOrphanedMatches("")
	a.store.Save()
	return nil
}

// noteDiscovery keeps a source's latest error for the status, and logs a change.
func (a *agent) noteDiscovery(origin discovery.Origin, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	text := plain.Text(errorText(err))
	switch {
	case text == a.discoveryErrors[origin]:
	case err == nil:
		delete(a.discoveryErrors, origin)
		a.log.Info().Str("source", string(origin)).Msg("containers are found again")
	default:
		a.discoveryErrors[origin] = text
		a.log.Warn().Str("source", string(origin)).Msg(text + "; the known containers go on")
	}
}

// discoveryStatus says why the containers may be out of date. The caller holds a.mu.
func (a *agent) discoveryStatus() []string {
	problems := slices.Sorted(maps.Values(a.discoveryErrors))
	if a.origins.Feed && time.Since(a.lastFeed) > feedSilenceLimit {
		problems = append(problems, fmt.Sprintf("no program has fed the list of containers for over %s", feedSilenceLimit))
	}
	return problems
}

// setRefused logs the refusals that are new. The caller holds a.mu.
func (a *agent) setRefused(refused []api.RefusedContainer) {
	for _, r := range refused {
		if !slices.Contains(a.refused, r) {
			a.log.Warn().Str("container", r.Name).Msg("not equalized: " + r.Error)
		}
	}
	a.refused = refused
}

// savedContainers lets the containers keep their delays through a restart, before their sources have answered.
func (a *agent) savedContainers(saved state.State) discovery.Containers {
	if time.Since(saved.ContainersAt) > savedContainersLast {
		return nil
	}
	on := map[discovery.Origin]bool{discovery.FromDocker: a.origins.DockerSocket != "", discovery.FromFeed: a.origins.Feed}
	return slices.DeleteFunc(slices.Clone(saved.Containers), func(c discovery.Container) bool { return !on[c.Origin] })
}
