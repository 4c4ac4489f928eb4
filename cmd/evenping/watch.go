package main

import (
	"context"
	"fmt"
	"time"

	"evenping/api"
	"evenping/internal/live"

	"github.com/spf13/cobra"
)

// watchStatus goes on from a first status. Later failures are only shown, since the agent may be restarting.
func watchStatus(cmd *cobra.Command, first api.Status, ask func(context.Context) (api.Status, error), asJSON bool) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	updates := make(chan live.Update)
	go func() {
		defer close(updates)
		for update, tick := (live.Update{Status: first}), time.Tick(time.Second); ctx.Err() == nil; update.Status, update.Err = ask(ctx) {
			select {
			case updates <- update:
			case <-ctx.Done():
			}
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	}()
	if !asJSON {
		return live.Show(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), updates)
	}

	failing := false
	for update := range updates {
		if update.Err == nil {
			if err := printJSON(cmd.OutOrStdout(), update.Status); err != nil {
				return err
			}
		} else if !failing {
			fmt.Fprintf(cmd.ErrOrStderr(), "evenping: waiting: %v\n", update.Err)
		}
		failing = update.Err != nil
	}
	return nil
}
