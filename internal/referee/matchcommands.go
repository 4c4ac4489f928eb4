package referee

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"evenping/api"
	"evenping/internal/plain"
	"evenping/internal/referee/matchlog"
	"evenping/internal/referee/verdict"
)

// StartMatch locks one server's target, and judges its play from now on. A lock that is in force stays as it is.
func (r *Referee) StartMatch(by Caller, request api.StartMatchRequest) (api.StartedMatch, error) {
	if err := checkStartRequest(request); err != nil {
		return api.StartedMatch{}, err
	}
	if servers, _ := r.opts.Servers.named(request.Server); len(servers) == 1 { // or startMatch refuses
		awaitSettled(servers, r.opts.Stopping)
	}
	if err := r.store.Begin(); err != nil {
		return api.StartedMatch{}, err
	}
	defer r.store.End()
	started, err := r.startMatch(request)
	if err != nil {
		return api.StartedMatch{}, err
	}
	r.journal.matchStart(by, started.MatchRecord)
	r.store.Save()
	return started, nil
}

// CheckTolerance refuses one that is finer than the match log's figures, or longer than any delay. 0 is the default.
func CheckTolerance(tolerance api.Millis) error {
	if tolerance != 0 && (tolerance < 0.1 || tolerance > 1000) {
		return api.BadRequest("the tolerance must be between 0.1ms and 1s")
	}
	return nil
}

func checkStartRequest(request api.StartMatchRequest) error {
	const longestName = 80
	switch {
	case utf8.RuneCountInString(request.Name) > longestName:
		return api.BadRequest(fmt.Sprintf("a match's name has at most %d characters", longestName))
	case plain.Text(request.Name) != request.Name:
		return api.BadRequest(fmt.Sprintf("the name %q has a character that cannot be printed", request.Name))
	}
	return CheckTolerance(request.Tolerance)
}

func (r *Referee) startMatch(request api.StartMatchRequest) (api.StartedMatch, error) {
	servers, err := r.opts.Servers.named(request.Server)
	if err != nil {
		return api.StartedMatch{}, err
	}
	// A guess could lock the wrong server's target.
	if len(servers) > 1 {
		why := fmt.Sprintf("the agent has %d servers: name the match's with --server", len(servers))
		return api.StartedMatch{}, api.BadRequest(why)
	}
	s := servers[0]
	name := s.Config().Name
	if running := r.matches.nameOn(name); running != "" {
		why := fmt.Sprintf("the match %q is running on %s: end it first", running, name)
		return api.StartedMatch{}, api.BadRequest(why)
	}

	tolerance := cmp.Or(request.Tolerance, verdict.DefaultTolerance)
	sample := matchlog.NewSample(s.Status(), r.lags.all())
	problems := whyNotReady(s, sample, tolerance)
	if len(problems) > 0 && !request.Force {
		return api.StartedMatch{}, fmt.Errorf("%s is not ready: %s. Try again, or start anyway with --force",
			name, strings.Join(problems, "; "))
	}
	locks, err := r.control(api.MatchRequest{Action: api.Lock, Server: name})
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
	r.matches.start(RunningMatch{Record: record, Judge: *judge})
	s.Say(fmt.Sprintf("evenping: match started, with the ping target locked at %.0f ms", record.Target))
	warnings := slices.Concat(r.opts.Warnings(), logWarnings(r.opts.MatchLog),
		problems, lockWarnings(locks[0], tolerance))
	if judge.Latest.Unsure {
		warnings = append(warnings, "not every ping can be measured as exactly as the tolerance: see `evenping status`")
	}
	return api.StartedMatch{MatchRecord: record, Warnings: append([]string{}, warnings...)}, nil
}

// whyNotReady adds what no sample shows: a lock under the policy teams would freeze a target that ignores them.
func whyNotReady(s Server, sample matchlog.Sample, tolerance api.Millis) []string {
	held, release := s.Hold()
	defer release()
	if warning := held.TeamsWarning(); warning != "" {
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
func logWarnings(log *matchlog.Log) []string {
	const loss = "this match will have a verdict, but no charts and no record after a reboot"
	trouble := log.Trouble()
	switch {
	case log == nil:
		return []string{"the match log is off, so " + loss +
			". Unless this is a dry run, the agent's log says why"}
	case trouble != "":
		return []string{fmt.Sprintf("the match log cannot be written (%s). Unless that ends, %s", trouble, loss)}
	}
	return nil
}

// EndMatch unlocks the target, and gives the verdict.
func (r *Referee) EndMatch(by Caller, request api.EndMatchRequest) (api.MatchRecord, error) {
	if err := r.store.Begin(); err != nil {
		return api.MatchRecord{}, err
	}
	defer r.store.End()
	name, err := serverToEnd(request.Server, r.matches.servers())
	if err != nil {
		return api.MatchRecord{}, err
	}
	servers, err := r.opts.Servers.named(name)
	if err != nil {
		return api.MatchRecord{}, err
	}
	if !r.matches.runsOn(servers[0]) {
		return api.MatchRecord{}, api.BadRequest("no match is running on " + name)
	}
	// The match ends first, or a cycle in between would judge it as unlocked.
	record, changes := r.matches.end(name)
	r.journal.matchEnd(by, record, changes)
	if _, err := r.control(api.MatchRequest{Action: api.Unlock, Server: name}); err != nil {
		return api.MatchRecord{}, err
	}
	servers[0].Say(fmt.Sprintf("evenping: match ended. Pings were level for %s of %s",
		verdict.Length(record.Verdict.LevelTime.Duration()), verdict.Length(record.Verdict.PlayingTime.Duration())))
	r.store.Save()
	return record, nil
}

// serverToEnd takes no name for the server of the only running match.
func serverToEnd(name string, running []string) (string, error) {
	switch {
	case name != "":
		return name, nil
	case len(running) == 0:
		return "", api.BadRequest("no match is running")
	case len(running) > 1:
		return "", api.BadRequest("matches are running on " + strings.Join(running, ", ") + ": name one with --server")
	}
	return running[0], nil
}

// EndOrphanedMatches ends those whose server is no longer in the configuration.
func (r *Referee) EndOrphanedMatches(by Caller) {
	for _, name := range r.matches.servers() {
		if _, err := r.opts.Servers.named(name); err != nil {
			record, changes := r.matches.end(name)
			r.journal.matchEnd(by, record, changes)
		}
	}
}

// Matches lists the running matches, and the latest finished ones.
func (r *Referee) Matches() api.MatchList {
	return api.MatchList{Matches: r.matches.list(), Log: r.opts.MatchLog.Path()}
}
