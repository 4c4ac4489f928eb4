package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
)

const controlledServerUsage = "the server's name (default: the only one, or all that have no running match)"

// controlCommands are a referee's controls.
func controlCommands(agent *api.Client) []*cobra.Command {
	return []*cobra.Command{
		controlCommand(agent, "off", api.Pause, "Switch the automatic delays off; manual lags stay"),
		controlCommand(agent, "on", api.Resume, "Switch the automatic delays on again"),
		controlCommand(agent, "pause", api.Pause, "The same as off; it does not pause the game"),
		controlCommand(agent, "resume", api.Resume, "The same as on"),
		lockCommand(agent),
		controlCommand(agent, "unlock", api.Unlock, "Let the policy choose the target again"),
		exemptCommand(agent),
		unexemptCommand(agent),
		nameCommand(agent),
		unnameCommand(agent),
	}
}

func controlCommand(agent *api.Client, name string, action api.Action, short string) *cobra.Command {
	request := api.MatchRequest{Action: action}
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return sendControl(cmd, agent, request) },
	}
	cmd.Flags().StringVar(&request.Server, "server", "", controlledServerUsage)
	return cmd
}

func lockCommand(agent *api.Client) *cobra.Command {
	request := api.MatchRequest{Action: api.Lock}
	cmd := &cobra.Command{
		Use:   "lock [TARGET]",
		Short: "Freeze the target, where it is or at TARGET",
		Long: "Freeze the target, where it is or at TARGET, through map changes and reconnects.\n" +
			"Each player's delay still follows their own round trip. Without TARGET, a target that is\n" +
			"locked already stays, and --renew moves it.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				target, err := config.ParseDelay(args[0])
				if err != nil {
					return usageError{err}
				}
				request.Target = api.ToMillis(target)
				if request.Target == 0 {
					return usagef("a target of 0 delays nobody: use `evenping off`")
				}
			}
			return sendControl(cmd, agent, request)
		},
	}
	cmd.Flags().StringVar(&request.Server, "server", "", controlledServerUsage)
	cmd.Flags().BoolVar(&request.Renew, "renew", false, "move a lock to the target that the players need now")
	return cmd
}

func addServerFlag(cmd *cobra.Command, server *string) {
	cmd.Flags().StringVar(server, "server", "", "the server's name (default: all)")
}

// sendControl prints each server's state, and below it what the request has changed there.
func sendControl(cmd *cobra.Command, agent *api.Client, request api.MatchRequest) error {
	matches, err := agent.Referee(cmd.Context(), request)
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	for _, match := range matches {
		printControls(w, match)
		fmt.Fprintf(w, "  %s\n", describeControl(request, match))
		printIf(w, "  warning: %s\n", match.Warning)
	}
	skipped := slices.ContainsFunc(matches, func(m api.Match) bool { return m.SkippedFor != "" })
	if len(matches) > 1 && !skipped {
		fmt.Fprintf(w, "This went to all %d servers. To choose one, add --server NAME.\n", len(matches))
	}
	return nil
}

func printControls(w io.Writer, match api.Match) {
	state := "equalizing"
	if match.Paused {
		state = "paused"
	}
	lock := "not locked"
	if match.LockedAt != 0 {
		lock = "locked at " + millis(&match.LockedAt) + " ms"
	}
	fmt.Fprintf(w, "%s: %s, %s\n", match.Server, state, lock)
}

func describeControl(request api.MatchRequest, match api.Match) string {
	if match.SkippedFor != "" {
		return fmt.Sprintf("no change: the match %q is running. To change it, add --server %s",
			match.SkippedFor, match.Server)
	}
	switch request.Action {
	case api.Pause, api.Resume:
		return describeSwitch(match)
	case api.Lock:
		return describeLock(request, match)
	}
	if match.WasLockedAt == 0 {
		return "no change: it was not locked"
	}
	return fmt.Sprintf("removed the lock at %.1f ms: the policy chooses the target again", match.WasLockedAt)
}

func describeSwitch(match api.Match) string {
	switch {
	case match.Paused && match.WasPaused:
		return "no change: the delays were off already"
	case match.Paused && match.Announces:
		return "switched the delays off: everyone plays on at their own ping"
	case match.Paused:
		return "switched the delays off: everyone plays on at their own ping. Tell the players, since announce is off"
	case match.WasPaused:
		return "switched the delays on"
	}
	return "no change: the delays were on already"
}

func describeLock(request api.MatchRequest, match api.Match) string {
	kept := request.Target == 0 && !request.Renew
	switch {
	case match.WasLockedAt == 0:
		return "locked the target; to undo: evenping unlock --server " + match.Server
	case !kept:
		return fmt.Sprintf("replaced the lock at %.1f ms", match.WasLockedAt)
	case match.PolicyTarget == 0:
		return "no change: it was locked already"
	}
	return fmt.Sprintf("no change: it was locked already. To take the present target of %.1f ms: "+
		"evenping lock --renew --server %s", match.PolicyTarget, match.Server)
}
