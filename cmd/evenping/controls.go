package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
)

// matchCommands are a referee's controls.
func matchCommands(agent *api.Client) []*cobra.Command {
	lock := matchCommand(agent, api.Lock, "Freeze the target, where it is or at TARGET")
	lock.Use = "lock [TARGET]"
	lock.Args = cobra.MaximumNArgs(1)
	lock.Long = "Freeze the target, where it is or at TARGET, through map changes and reconnects.\n" +
		"Each player's delay still follows their own round trip."
	return []*cobra.Command{
		matchCommand(agent, api.Pause, "Withdraw the automatic delays; manual lags stay"),
		matchCommand(agent, api.Resume, "Bring the automatic delays back"),
		lock,
		matchCommand(agent, api.Unlock, "Let the policy choose the target again"),
	}
}

func matchCommand(agent *api.Client, action api.Action, short string) *cobra.Command {
	request := api.MatchRequest{Action: action}
	cmd := &cobra.Command{
		Use:   string(action),
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				target, err := config.ParseDelay(args[0])
				if err != nil {
					return usageError{err}
				}
				request.Target = api.ToMillis(target)
				if request.Target == 0 {
					return usagef("a target of 0 delays nobody: use `evenping pause`")
				}
			}
			matches, err := agent.Referee(cmd.Context(), request)
			for _, match := range matches {
				printMatch(cmd.OutOrStdout(), match)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&request.Server, "server", "", "the server's name (default: all)")
	return cmd
}

func printMatch(w io.Writer, match api.Match) {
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
