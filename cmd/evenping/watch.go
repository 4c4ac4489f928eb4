package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"evenping/api"
	"evenping/internal/view/live"

	"github.com/spf13/cobra"
)

// statusFunc asks the agent for its status.
type statusFunc func(context.Context) (api.Status, error)

// watchStatus goes on from a first status. Later failures are only shown, since the agent may be restarting.
func watchStatus(cmd *cobra.Command, first api.Status, ask statusFunc, asJSON bool) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	updates := make(chan live.Update)
	go pollStatus(ctx, first, ask, updates)
	if asJSON {
		return printJSONLines(cmd.OutOrStdout(), cmd.ErrOrStderr(), updates)
	}
	return live.Show(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), updates)
}

// pollStatus sends an update each second, and closes the channel when ctx ends.
func pollStatus(ctx context.Context, first api.Status, ask statusFunc, updates chan<- live.Update) {
	defer close(updates)
	tick := time.Tick(time.Second)
	update := live.Update{Status: first}
	for ctx.Err() == nil {
		select {
		case updates <- update:
		case <-ctx.Done():
			return
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		update.Status, update.Err = ask(ctx)
	}
}

// printJSONLines tells of an outage once, however long it lasts.
func printJSONLines(stdout, stderr io.Writer, updates <-chan live.Update) error {
	failing := false
	for update := range updates {
		if update.Err == nil {
			if err := printJSON(stdout, update.Status); err != nil {
				return err
			}
		} else if !failing {
			fmt.Fprintf(stderr, "evenping: waiting: %v\n", update.Err)
		}
		failing = update.Err != nil
	}
	return nil
}
