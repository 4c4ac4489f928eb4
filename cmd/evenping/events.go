package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/plain"
)

func eventsCommand(agent *api.Client) *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print joins, leaves, target changes, incidents and match marks as they happen",
		Long: "Print joins, leaves, target changes, incidents and match marks as they happen, one on each line.\n" +
			"It runs until it is interrupted, or fails when the agent stops.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := printEvent
			if wantsJSON(cmd) {
				write = func(w io.Writer, event api.Event) error { return printJSON(w, event) }
			}
			err := followEvents(cmd, agent, server, write)
			if errors.Is(err, context.Canceled) {
				return nil // interrupted
			}
			return err
		},
	}
	addServerFlag(cmd, &server)
	addJSONFlag(cmd)
	return cmd
}

func followEvents(cmd *cobra.Command, agent *api.Client, server string, write func(io.Writer, api.Event) error) error {
	if server != "" {
		// A misspelt name must not look like a quiet server.
		if _, err := statusOf(cmd.Context(), agent, server); err != nil {
			return err
		}
	}
	stream, err := agent.Events(cmd.Context())
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		event, err := stream.Next()
		if err != nil {
			return err
		}
		// An event of no server, such as missed ones, concerns them all.
		if server != "" && event.Server != "" && event.Server != server {
			continue
		}
		if err := write(cmd.OutOrStdout(), event); err != nil {
			return err
		}
	}
}

func printEvent(w io.Writer, event api.Event) error {
	text := event.Text
	if event.Missed > 0 {
		text = fmt.Sprintf("%s (%d)", text, event.Missed)
	}
	if event.Server != "" {
		text = event.Server + ": " + text
	}
	_, err := fmt.Fprintf(w, "%s  %-14s  %s\n", event.Time.Local().Format(time.TimeOnly), event.Kind, plain.Text(text))
	return err
}
