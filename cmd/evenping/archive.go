package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/plain"
	"evenping/internal/referee/matchlog"
	"evenping/internal/view/report"
)

// archive is where matches are found: what the agent knows, and the files of a match log.
type archive struct {
	api.MatchList
	logs []string
	// fromAgent says that an agent has answered, and so has listed every match that is running.
	fromAgent bool
}

// openArchive takes the given logs. Without any, it asks the agent, or for want of one the default config file.
func openArchive(cmd *cobra.Command, agent *api.Client, logs []string) (archive, error) {
	if len(logs) > 0 {
		return archive{logs: logs}, nil
	}
	list, err := agent.Matches(cmd.Context())
	fromAgent := err == nil
	if errors.Is(err, api.ErrNotRunning) {
		list.Log = cmp.Or(configuredLog(agent), matchlog.FindDefault(agent.Socket))
		if list.Log == "" {
			return archive{}, fmt.Errorf("%w, or name a match log", err)
		}
	} else if err != nil {
		return archive{}, err
	}
	if list.Log == "" {
		return archive{MatchList: list}, nil
	}

	logs = matchlog.Parts(list.Log)
	if err := checkReadable(logs); errors.Is(err, fs.ErrPermission) {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the match log is left out (%v): run as root, or join its group\n", err)
		logs = nil
	}
	return archive{MatchList: list, logs: logs, fromAgent: fromAgent}, nil
}

// configuredLog is empty for another socket than the default one, whose agent has some other config file.
func configuredLog(agent *api.Client) string {
	if agent.Socket != api.DefaultSocket {
		return ""
	}
	c, _ := config.Load(config.DefaultPath) // a mistake elsewhere in the file does not matter here
	return c.MatchLog.Path
}

func checkReadable(paths []string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		file.Close()
	}
	return nil
}

// matches returns those of one server, or of all, in the order of their starts.
func (a archive) matches(ctx context.Context, server string) ([]api.MatchRecord, error) {
	var marks []api.MatchRecord
	for _, path := range a.logs {
		found, err := readMarks(path)
		if err != nil {
			return nil, err
		}
		marks = append(marks, found...)
	}

	// An end says more than a start, and the agent more than the log.
	byID := map[string]api.MatchRecord{}
	for _, m := range slices.Concat(marks, a.Matches) {
		if byID[m.ID].End.IsZero() && (server == "" || m.Server == server) {
			byID[m.ID] = m
		}
	}
	matches := slices.AppendSeq([]api.MatchRecord{}, maps.Values(byID))
	slices.SortFunc(matches, func(a, b api.MatchRecord) int { return a.Start.Compare(b.Start) })
	return matches, a.endLostMatches(ctx, matches)
}

// endLostMatches gives an end and a verdict to the matches that a reboot has cut short. Only their samples have those.
func (a archive) endLostMatches(ctx context.Context, matches []api.MatchRecord) error {
	for i, m := range matches {
		isRunning := slices.ContainsFunc(a.Matches, func(known api.MatchRecord) bool { return known.ID == m.ID })
		if !m.End.IsZero() || isRunning {
			continue
		}
		r, err := report.Read(ctx, a.logs, report.Filter{Match: &m, NoneRuns: a.fromAgent})
		if err != nil {
			return err
		}
		matches[i] = r.Matches[0]
	}
	return nil
}

func readMarks(path string) ([]api.MatchRecord, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	marks, err := matchlog.Marks(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return marks, nil
}

// find returns the match with an ID or a name, or for none the one that ended last. It never guesses between two.
func (a archive) find(ctx context.Context, server, name string) (api.MatchRecord, error) {
	matches, err := a.matches(ctx, server)
	if err != nil {
		return api.MatchRecord{}, err
	}
	found := endedLast(matches)
	if name != "" {
		found = named(matches, name)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		err = usagef("%d matches fit: give --match one of these IDs%s", len(found), describeMatches(found))
	case name != "":
		err = usagef("no match has the name or ID %q: see `evenping match list`", name)
	case len(matches) > 0:
		err = usagef("no match has ended yet: run `evenping match end`, or give --match one of these IDs%s",
			describeMatches(matches))
	case server != "":
		err = usagef("there is no match on %q: see `evenping match list`", server)
	default:
		err = usagef("there is no match yet: run `evenping match start`, or name a log or a time")
	}
	return api.MatchRecord{}, err
}

// endedLast returns several matches only if they ended at the same time.
func endedLast(matches []api.MatchRecord) (last []api.MatchRecord) {
	for _, m := range matches {
		switch {
		case m.End.IsZero():
		case last == nil || m.End.After(last[0].End):
			last = []api.MatchRecord{m}
		case m.End.Equal(last[0].End):
			last = append(last, m)
		}
	}
	return last
}

// named prefers an ID to a name, so that every match can be selected.
func named(matches []api.MatchRecord, name string) (found []api.MatchRecord) {
	for _, m := range matches {
		if m.ID == name {
			return []api.MatchRecord{m}
		}
		if m.Name == name {
			found = append(found, m)
		}
	}
	return found
}

func describeMatches(matches []api.MatchRecord) string {
	var text strings.Builder
	for _, m := range matches {
		text.WriteString("\n  " + describeMatch(m))
	}
	return text.String()
}

func describeMatch(m api.MatchRecord) string {
	end := "ended " + m.End.Local().Format(time.DateTime)
	switch {
	case m.End.IsZero():
		end = "running since " + m.Start.Local().Format(time.DateTime)
	case m.Cut:
		end = "cut short " + m.End.Local().Format(time.DateTime)
	}
	return plain.Text(fmt.Sprintf(`%s: "%s" on %s, %s`, m.ID, m.Name, m.Server, end))
}
