package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"evenping/api"

	"github.com/spf13/cobra"
)

func TestWatchPrintsALineASecondThroughARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 9500*time.Millisecond)
		defer cancel()
		var (
			stdout, stderr strings.Builder
			cmd            cobra.Command
			asked          int
		)
		cmd.SetContext(ctx)
		cmd.SetOut(&stdout)
		cmd.SetErr(&stderr)
		err := watchStatus(&cmd, api.Status{}, func(context.Context) (api.Status, error) {
			if asked++; asked >= 3 && asked < 6 {
				return api.Status{}, errors.New("it is away")
			}
			return api.Status{}, nil
		}, true)
		if err != nil || strings.Count(stdout.String(), "}\n") != 7 || stderr.String() != "evenping: waiting: it is away\n" {
			t.Errorf("%v\n%s%s", err, &stdout, &stderr)
		}
	})
}

func TestStatusNarrowsToOneServer(t *testing.T) {
	all := api.Status{
		Servers: []api.Server{{Name: "duel"}, {Name: "ctf"}},
		Lags:    []api.Lag{{Scope: api.Scope{Server: "duel"}}, {Delay: 5}},
	}
	if _, err := narrow(all, "tdm"); !strings.Contains(fmt.Sprint(err), "the agent has duel, ctf") {
		t.Error(err)
	}
	if got, err := narrow(all, "ctf"); err != nil || len(got.Servers) != 1 || got.Servers[0].Name != "ctf" || len(got.Lags) != 1 || got.Lags[0].Delay != 5 {
		t.Errorf("%+v, %v", got, err)
	}
}
