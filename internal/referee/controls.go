package referee

import (
	"fmt"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
)

// Controls are those of a server whose cycle is held.
type Controls struct {
	Config   *config.Server
	Balancer *balancer.Balancer
	// TeamsWarning says when the policy teams has no two teams to compare.
	TeamsWarning func() string
}

// Control pauses, resumes, locks or unlocks. It takes effect with the next cycle, within a second.
// A lock at the present target first waits for the roles.
func (r *Referee) Control(by Caller, request api.MatchRequest) ([]api.Match, error) {
	if request.Action == api.Lock && request.Target == 0 {
		servers, _ := r.opts.Servers.named(request.Server) // control reports the errors
		servers, _, _ = r.matches.spare(servers)
		awaitSettled(servers, r.opts.Stopping)
	}
	if err := r.store.Begin(); err != nil {
		return nil, err
	}
	defer r.store.End()
	matches, err := r.control(request)
	if err != nil {
		return nil, err
	}
	r.journal.control(by, request, matches)
	r.store.Save()
	return matches, nil
}

// control changes all the selected servers, or none. The spared ones come last in the result.
func (r *Referee) control(request api.MatchRequest) ([]api.Match, error) {
	if request.Renew && (request.Action != api.Lock || request.Target != 0) {
		return nil, api.BadRequest("renew is only for a lock without a target")
	}
	servers, err := r.opts.Servers.named(request.Server)
	if err != nil {
		return nil, err
	}
	free, spared, err := r.matches.spare(servers)
	if err != nil {
		return nil, err
	}

	// No cycle may change a target between the check and the lock.
	var held []Controls
	for _, s := range slices.Concat(free, spared) {
		controls, release := s.Hold()
		defer release()
		held = append(held, controls)
	}
	for _, c := range held[:len(free)] {
		if err := c.check(request); err != nil {
			return nil, err
		}
	}
	var matches []api.Match
	for _, c := range held[:len(free)] {
		matches = append(matches, c.apply(request))
	}
	for _, c := range held[len(free):] {
		unchanged := c.since(c.Balancer.Controls())
		unchanged.SkippedFor = r.matches.nameOn(c.Config.Name)
		matches = append(matches, unchanged)
	}
	return matches, nil
}

// check says why a request cannot be applied.
func (c Controls) check(request api.MatchRequest) error {
	var err error
	switch {
	case request.Renew:
		_, err = c.Balancer.PolicyTarget()
	case request.Action == api.Lock:
		err = c.Balancer.CheckLock(request.Target.Duration())
	case !slices.Contains([]api.Action{api.Pause, api.Resume, api.Unlock}, request.Action):
		return api.BadRequest(fmt.Sprintf("unknown action %q", request.Action))
	}
	if err != nil {
		return api.BadRequest(fmt.Sprintf("%s: %v", c.Config.Name, err))
	}
	return nil
}

// apply applies a request that check has accepted.
func (c Controls) apply(request api.MatchRequest) api.Match {
	before := c.Balancer.Controls()
	if request.Action == api.Unlock || request.Renew {
		c.Balancer.Unlock()
	}
	var warning string
	switch request.Action {
	case api.Pause, api.Resume:
		c.Balancer.Pause(request.Action == api.Pause)
	case api.Lock:
		if request.Target == 0 {
			warning = c.TeamsWarning()
		}
		_ = c.Balancer.Lock(request.Target.Duration())
	}

	result := c.since(before)
	result.Warning = warning
	return result
}

// since describes the controls as they were and as they are.
func (c Controls) since(before balancer.Controls) api.Match {
	after := c.Balancer.Controls()
	policyTarget, _ := c.Balancer.PolicyTarget() // 0 if there is none
	return api.Match{
		Server:       c.Config.Name,
		Paused:       after.Paused,
		LockedAt:     api.ToMillis(after.Lock),
		WasPaused:    before.Paused,
		WasLockedAt:  api.ToMillis(before.Lock),
		PolicyTarget: api.ToMillis(policyTarget),
		Announces:    c.Config.Announce,
	}
}

// With the default interval, the rate limit has room for a request within 6 s, and a cycle follows within 1 s.
const longestSettling = 7500 * time.Millisecond

// awaitSettled waits until the servers' targets take in every role and exemption as of now, so that a lock
// does not freeze a target that is about to change. It gives up on a server that does not answer.
func awaitSettled(servers []Server, stopping <-chan struct{}) {
	start := time.Now()
	waiting := slices.Clone(servers)
	for _, s := range waiting {
		s.RefreshRoles()
	}
	for time.Since(start) < longestSettling {
		waiting = slices.DeleteFunc(waiting, func(s Server) bool { return s.SettledSince(start) })
		if len(waiting) == 0 {
			return
		}
		select {
		case <-stopping:
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}
