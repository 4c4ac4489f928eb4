package agent

import (
	"slices"
	"time"

	"evenping/api"
)

// With the default interval, the rate limit has room for a request within 6 s, and a cycle follows within 1 s.
const longestSettling = 7500 * time.Millisecond

// awaitSettled waits until the servers' targets take in every role and exemption as of now, so that a lock
// does not freeze a target that is about to change. It gives up on a server that does not answer.
func (a *agent) awaitSettled(servers []*server) {
	start := time.Now()
	waiting := slices.Clone(servers)
	for _, s := range waiting {
		s.source.RefreshRoles()
	}
	for time.Since(start) < longestSettling {
		waiting = slices.DeleteFunc(waiting, func(s *server) bool { return s.settledSince(start) })
		if len(waiting) == 0 {
			return
		}
		select {
		case <-a.ctx.Done():
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *server) settledSince(t time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()

	tellsRoles := !s.roster.RolesAt.IsZero() && s.roster.State() == api.OK && len(s.players) > 0
	rolesAreOld := tellsRoles && s.roster.RolesAt.Before(t)
	return !rolesAreOld && !s.clientsChanged
}
