package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"evenping/api"
)

func reloadCommand(agent *api.Client) *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Have the agent read its config file again",
		Long: "Have the agent read its config file again, as SIGHUP does, and say what has changed.\n" +
			"Servers keep their delays. If the file has an error, the old configuration stays in use.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := agent.Reload(cmd.Context())
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Servers: %d added, %d changed, %d removed, %d unchanged.\n",
				r.Added, r.Changed, r.Removed, r.Kept)
			for _, warning := range r.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
			}
			return nil
		},
	}
}
