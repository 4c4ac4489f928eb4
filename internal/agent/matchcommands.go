package agent

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"evenping/api"
	"evenping/internal/agent/state"
	"evenping/internal/control"
	"evenping/internal/plain"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// StartMatch locks one server's target, and judges its play from now on. A lock that is in force stays as it is.
func (a *agent) StartMatch(by control.Caller, request api.StartMatchRequest) (api.StartedMatch, error) {
	if err := checkStartRequest(request); err != nil {
		return api.StartedMatch{}, err
	}
	if s, err := a.matchServer(request.Server); err == nil { // startMatch reports the error
		a.awaitSettled([]*server{s})
	}
	if err := a.beginCommand(); err != nil {
		return api.StartedMatch{}, err
	}
	defer a.endCommand()
	started, err := a.startMatch(request)
	if err != nil {
		return api.StartedMatch{}, err
	}
	a.markStart(by, started.MatchRecord)
	a.save()
	return started, nil
}

func checkStartRequest(request api.StartMatchRequest) error {
	const longestName = 80
	switch {
	case utf8.RuneCountInString(request.Name) > longestName:
		return api.BadRequest(fmt.Sprintf("a match's name has at most %d characters", longestName))
	case plain.Text(request.Name) != request.Name:
		return api.BadRequest(fmt.Sprintf("the name %q has a character that cannot be printed", request.Name))
	}
	return control.CheckTolerance(request.Tolerance)
}

// matchServer never guesses: a match on the wrong server would lock that one's target.
func (a *agent) matchServer(name string) (*server, error) {
	servers, err := a.selectServers(name)
	if err != nil {
		return nil, err
	}
	if len(servers) > 1 {
		return nil, api.BadRequest(fmt.Sprintf("the agent has %d servers: name the match's with --server", len(servers)))
	}
	return servers[0], nil
}

func (a *agent) startMatch(request api.StartMatchRequest) (api.StartedMatch, error) {
	s, err := a.matchServer(request.Server)
	if err != nil {
		return api.StartedMatch{}, err
	}
	name := s.config.Name
	if running := a.matches.nameOn(name); running != "" {
		why := fmt.Sprintf("the match %q is running on %s: end it first", running, name)
		return api.StartedMatch{}, api.BadRequest(why)
	}

	tolerance := cmp.Or(request.Tolerance, verdict.DefaultTolerance)
	sample := a.sampleOf(s)
	problems := s.whyNotReady(sample, tolerance)
	if len(problems) > 0 && !request.Force {
		return api.StartedMatch{}, fmt.Errorf("%s is not ready: %s. Try again, or start anyway with --force",
			name, strings.Join(problems, "; "))
	}
	locks, err := a.referee(api.MatchRequest{Action: api.Lock, Server: name})
	if err != nil {
		return api.StartedMatch{}, err
	}

	id := newMatchID()
	judge := verdict.NewJudge(tolerance, true)
	record := api.MatchRecord{
		ID:      id,
		Name:    cmp.Or(strings.TrimSpace(request.Name), id),
		Server:  name,
		Start:   matchTime(),
		Target:  locks[0].LockedAt,
		Verdict: judge.Verdict(),
	}
	sample.Target = record.Target
	sample.Locked = true
	judge.Add(record.Start, sample)
	a.matches.start(state.RunningMatch{Record: record, Judge: *judge})
	s.source.Say(fmt.Sprintf("evenping: match started, with the ping target locked at %.0f ms", record.Target))
	warnings := slices.Concat(a.configWarnings(), a.logWarnings(), problems, lockWarnings(locks[0], tolerance))
	if judge.Latest.Unsure {
		warnings = append(warnings, "not every ping can be measured as exactly as the tolerance: see `evenping status`")
	}
	return api.StartedMatch{MatchRecord: record, Warnings: append([]string{}, warnings...)}, nil
}

// whyNotReady adds what no sample shows: a lock under the policy teams would freeze a target that ignores them.
func (s *server) whyNotReady(sample matchlog.Sample, tolerance api.Millis) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if warning := s.teamsWarning(); warning != "" {
		return []string{warning}
	}
	return verdict.WhyNotReady(sample, tolerance)
}

// lockWarnings point out an earlier lock that may have been forgotten.
func lockWarnings(lock api.Match, tolerance api.Millis) []string {
	if lock.WasLockedAt == 0 || lock.PolicyTarget == 0 || lock.LockedAt-lock.PolicyTarget <= tolerance {
		return nil
	}
	const format = "the target was locked at %.1f ms before, and stays there; these players need only %.1f ms"
	return []string{fmt.Sprintf(format, lock.LockedAt, lock.PolicyTarget)}
}

// newMatchID is random, since no counter would outlast a reboot.
func newMatchID() string {
	id := make([]byte, 4)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// logWarnings say before a match that its report will lack the details.
func (a *agent) logWarnings() []string {
	const loss = "this match will have a verdict, but no charts and no record after a reboot"
	trouble := a.matchLog.Trouble()
	switch {
	case a.matchLog == nil:
		return []string{"the match log is off, so " + loss +
			". Unless this is a dry run, the agent's log says why"}
	case trouble != "":
		return []string{fmt.Sprintf("the match log cannot be written (%s). Unless that ends, %s", trouble, loss)}
	}
	return nil
}

// EndMatch unlocks the target, and gives the verdict.
func (a *agent) EndMatch(by control.Caller, request api.EndMatchRequest) (api.MatchRecord, error) {
	if err := a.beginCommand(); err != nil {
		return api.MatchRecord{}, err
	}
	defer a.endCommand()
	s, err := a.serverToEnd(request.Server)
	if err != nil {
		return api.MatchRecord{}, err
	}
	// The match ends first, or a cycle in between would judge it as unlocked.
	record := a.endMatch(by, s.config.Name)
	if _, err := a.referee(api.MatchRequest{Action: api.Unlock, Server: s.config.Name}); err != nil {
		return api.MatchRecord{}, err
	}
	s.source.Say(fmt.Sprintf("evenping: match ended. Pings were level for %s of %s",
		verdict.Length(record.Verdict.LevelTime.Duration()), verdict.Length(record.Verdict.PlayingTime.Duration())))
	a.save()
	return record, nil
}

func (a *agent) serverToEnd(name string) (*server, error) {
	running := a.matches.servers()
	switch {
	case name == "" && len(running) == 0:
		return nil, api.BadRequest("no match is running")
	case name == "" && len(running) > 1:
		return nil, api.BadRequest("matches are running on " + strings.Join(running, ", ") + ": name one with --server")
	case name == "":
		name = running[0]
	}
	s, err := a.matchServer(name)
	if err == nil && !slices.Contains(running, name) {
		return nil, api.BadRequest("no match is running on " + name)
	}
	return s, err
}

func (a *agent) endMatch(by control.Caller, server string) api.MatchRecord {
	record, changes := a.matches.end(server)
	a.markIncidents(server, record.Name, changes)
	a.markEnd(by, record)
	return record
}

// endOrphanedMatches ends those whose server is no longer in the configuration.
func (a *agent) endOrphanedMatches(by control.Caller) {
	for _, name := range a.matches.servers() {
		if _, err := a.selectServers(name); err != nil {
			a.endMatch(by, name)
		}
	}
}

// Matches lists the running matches, and the latest finished ones.
func (a *agent) Matches() api.MatchList {
	return api.MatchList{Matches: a.matches.list(), Log: a.matchLog.Path()}
}

// judge is a part of the cycle. It returns the status as it was judged.
func (a *agent) judge() api.Status {
	status := a.unjudgedStatus()
	for i, changes := range a.matches.judge(status) {
		a.markIncidents(status.Servers[i].Name, status.Servers[i].Match, changes)
	}
	return status
}

func (a *agent) sampleOf(s *server) matchlog.Sample {
	return matchlog.NewSample(s.status(), a.lags.list())
}

// restoreMatches runs before the first cycle, which would take over the inherited delays.
func (a *agent) restoreMatches(saved state.State) {
	a.matches.finished = saved.Finished
	for _, match := range saved.Running {
		servers, err := a.selectServers(match.Record.Server)
		delaysStayed := err == nil && len(servers[0].inherited) > 0
		match.Judge.Interrupt(delaysStayed)
		if !delaysStayed {
			a.record("", matchlog.Command{Action: matchlog.DelaysLost, Server: match.Record.Server})
		}
		a.matches.start(match)
		a.log.Info().Str("server", match.Record.Server).Str("match", match.Record.Name).
			Stringer("since", match.Record.Start.Local().Round(time.Second)).Msg("the match goes on")
	}
	a.endOrphanedMatches("")
}
