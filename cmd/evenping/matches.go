package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/plain"
	"evenping/internal/referee"
	"evenping/internal/referee/verdict"
)

func startMatchCommand(agent *api.Client) *cobra.Command {
	var (
		request   api.StartMatchRequest
		tolerance string
	)
	cmd := &cobra.Command{
		Use:   "start [NAME]",
		Short: "Check that the players are level, lock the target, and start judging",
		Long: "Check that all players are measured and level, lock the target, tell the players,\n" +
			"and mark the match log. A target that is locked already stays as it is.",
		Example: "  evenping match start 'Final: ann against bob' --server duel",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				request.Name = args[0]
			}
			request.Tolerance, err = parseTolerance(tolerance)
			if err != nil {
				return err
			}
			started, err := agent.StartMatch(cmd.Context(), request)
			if err != nil {
				return err
			}
			for _, warning := range started.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
			}
			if wantsJSON(cmd) {
				return printJSON(cmd.OutOrStdout(), started)
			}
			fmt.Fprintf(cmd.OutOrStdout(),
				"%s: the match %q has started, locked at %.1f ms, with a tolerance of %g ms\n",
				started.Server, started.Name, started.Target, started.Verdict.Tolerance)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Server, "server", "", "the server's name (default: the only one)")
	flags.StringVar(&tolerance, "tolerance", "", "how far apart the players may be, as a `time` (default 5ms)")
	flags.BoolVar(&request.Force, "force", false, "start even if the players are not measured and level")
	addJSONFlag(cmd)
	return cmd
}

// parseTolerance gives 0 for an empty text.
func parseTolerance(text string) (api.Millis, error) {
	if text == "" {
		return 0, nil
	}
	d, err := config.ParseDelay(text)
	if err == nil {
		err = referee.CheckTolerance(max(api.ToMillis(d), 0.001)) // here 0 is no way to ask for the default
	}
	if err != nil {
		return 0, usagef("--tolerance: %w", err)
	}
	return api.ToMillis(d), nil
}

func endMatchCommand(agent *api.Client) *cobra.Command {
	var request api.EndMatchRequest
	cmd := &cobra.Command{
		Use:   "end",
		Short: "Unlock the target, and print the verdict",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			match, err := agent.EndMatch(cmd.Context(), request)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(cmd.OutOrStdout(), match)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s: the match %q has ended after %s, and the target is unlocked\n\n",
				match.Server, match.Name, verdict.Length(match.End.Sub(match.Start)))
			printVerdict(cmd.OutOrStdout(), match.Verdict)
			return nil
		},
	}
	cmd.Flags().StringVar(&request.Server, "server", "", "the server's name (default: that of the only match)")
	addJSONFlag(cmd)
	return cmd
}

func printVerdict(w io.Writer, v api.Verdict) {
	fmt.Fprintf(w, "Verdict: %s\n%s\n", verdict.Headline(v), verdict.Summary(v))
	printIf(w, "%s\n", verdict.NotCounted(v))
	for i, incident := range v.Incidents {
		fmt.Fprintf(w, "%d. %s at %s for %s, %s\n", i+1, verdict.Who(incident),
			incident.Start.Local().Format(time.TimeOnly),
			verdict.Length(incident.End.Sub(incident.Start)), verdict.What(incident))
	}
	if v.Unlisted > 0 {
		fmt.Fprintf(w, "%d more are not listed.\n", v.Unlisted)
	}
}

func listMatchesCommand(agent *api.Client) *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "list [LOG...]",
		Short: "List the matches, with their verdicts",
		Long:  "List the matches of the agent and its match log, or those of other logs.",
		RunE: func(cmd *cobra.Command, logs []string) error {
			archive, err := openArchive(cmd, agent, logs)
			if err != nil {
				return err
			}
			matches, err := archive.matches(cmd.Context(), server)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(cmd.OutOrStdout(), api.MatchList{Matches: matches, Log: archive.Log})
			}
			printMatches(cmd.OutOrStdout(), matches)
			return nil
		},
	}
	addServerFlag(cmd, &server)
	addJSONFlag(cmd)
	return cmd
}

func printMatches(w io.Writer, matches []api.MatchRecord) {
	if len(matches) == 0 {
		fmt.Fprintln(w, "There is no match yet.")
	}
	table := newTable(w, "ID", "NAME", "SERVER", "START", "LENGTH", "TARGET", "LEVEL", "VERDICT")
	for _, m := range matches {
		length := "not ended"
		if !m.End.IsZero() {
			length = verdict.Length(m.End.Sub(m.Start))
		}
		if m.Cut {
			length += ", cut short"
		}
		share := "-"
		headline := "-"
		if m.Verdict.PlayingTime+m.Verdict.OffTime > 0 {
			share = cmp.Or(verdict.Share(m.Verdict), "-")
			headline = verdict.Headline(m.Verdict)
		}
		table.row(plain.Text(m.ID), plain.Text(m.Name), plain.Text(m.Server), m.Start.Local().Format(time.DateTime),
			length, millis(&m.Target), share, headline)
	}
	table.flush()
}
