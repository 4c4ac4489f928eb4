package referee

import (
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/config"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// Saved is the referee's part of the agent's saved state.
type Saved struct {
	Lags       []api.Lag         `json:"lags,omitempty"`
	Exemptions []api.Exemption   `json:"exemptions,omitempty"`
	Names      []api.NamedClient `json:"names,omitempty"`
	// Controls are by the server's name.
	Controls map[string]SavedControls `json:"matches,omitempty"`
	// Running are the matches that have started and not ended, and Finished the latest of the others.
	Running  []RunningMatch    `json:"running_matches,omitempty"`
	Finished []api.MatchRecord `json:"finished_matches,omitempty"`
}

// SavedControls are the pause and the lock of one server.
type SavedControls struct {
	Paused    bool                  `json:"paused,omitempty"`
	Lock      api.Millis            `json:"lock_ms,omitempty"`
	TeamLocks map[string]api.Millis `json:"team_locks_ms,omitempty"`
}

// RunningMatch is a match with what has been judged of it. Its Record has no verdict yet.
type RunningMatch struct {
	Record api.MatchRecord `json:"record"`
	Judge  verdict.Judge   `json:"judge"`
}

// IsEmpty reports whether there is nothing to keep.
func (s Saved) IsEmpty() bool {
	return len(s.Lags)+len(s.Exemptions)+len(s.Names)+len(s.Controls)+len(s.Running)+len(s.Finished) == 0
}

// ControlsOf returns those of a server, for its balancer.
func (s Saved) ControlsOf(server string) balancer.Controls {
	c := s.Controls[server]
	return balancer.Controls{
		Paused:    c.Paused,
		Lock:      c.Lock.Duration(),
		TeamLocks: mapValues(c.TeamLocks, api.Millis.Duration),
	}
}

// Saved returns copies, since they are written while the cycle goes on.
func (r *Referee) Saved() Saved {
	saved := Saved{Lags: r.lags.all(), Controls: map[string]SavedControls{}}
	for _, s := range r.opts.Servers() {
		rulings := s.Rulings()
		saved.Exemptions = append(saved.Exemptions, rulings.Exemptions...)
		saved.Names = append(saved.Names, rulings.Names...)

		held, release := s.Hold()
		c := held.Balancer.Controls()
		release()
		if c.Paused || c.Lock != 0 {
			saved.Controls[s.Config().Name] = SavedControls{
				Paused:    c.Paused,
				Lock:      api.ToMillis(c.Lock),
				TeamLocks: mapValues(c.TeamLocks, api.ToMillis),
			}
		}
	}
	r.matches.copyTo(&saved)
	return saved
}

// RestoreLags sets the saved lags that still apply. If it has to leave any of those out, it says why.
func (r *Referee) RestoreLags(saved Saved, servers []config.Server) error {
	return r.lags.restore(saved.Lags, servers)
}

// RestoreMatches must run before the first cycle, which would take over the inherited delays.
func (r *Referee) RestoreMatches(saved Saved) {
	r.matches.finished = saved.Finished
	for _, match := range saved.Running {
		servers, err := r.opts.Servers.named(match.Record.Server)
		delaysStayed := err == nil && servers[0].InheritsDelays()
		match.Judge.Interrupt(delaysStayed)
		if !delaysStayed {
			r.journal.record("", matchlog.Command{Action: matchlog.DelaysLost, Server: match.Record.Server})
		}
		r.matches.start(match)
		r.opts.Log.Info().Str("server", match.Record.Server).Str("match", match.Record.Name).
			Stringer("since", match.Record.Start.Local().Round(time.Second)).Msg("the match goes on")
	}
	r.EndOrphanedMatches("")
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
