package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/matchlog"
)

// archive is where matches are found: what the agent knows, and the files of a match log.
type archive struct {
	api.MatchList
	logs []string
}

// openArchive takes the given logs. Without any, it asks the agent, or for want of one the default config file.
func openArchive(cmd *cobra.Command, agent *api.Client, logs []string) (archive, error) {
	if len(logs) > 0 {
		return archive{logs: logs}, nil
	}
	list, err := agent.Matches(cmd.Context())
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
	return archive{MatchList: list, logs: logs}, nil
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
func (a archive) matches(server string) ([]api.MatchRecord, error) {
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
	return matches, nil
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

// find returns the latest match with a name or an ID, or for none the latest of all.
func (a archive) find(server, name string) (api.MatchRecord, error) {
	matches, err := a.matches(server)
	if err != nil {
		return api.MatchRecord{}, err
	}
	for _, m := range slices.Backward(matches) {
		if name == "" || name == m.Name || name == m.ID {
			return m, nil
		}
	}
	switch {
	case name != "":
		return api.MatchRecord{}, usagef("no match has the name or ID %q: see `evenping match list`", name)
	case server != "":
		return api.MatchRecord{}, usagef("there is no match on %q: see `evenping match list`", server)
	}
	return api.MatchRecord{}, usagef("there is no match yet: run `evenping match start`, or name a log or a time")
}
