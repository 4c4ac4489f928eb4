package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"evenping/api"
)

const playerHelp = "PLAYER is a name, a slot, an IP or IP:PORT, as `evenping status` shows them."

func exemptCommand(agent *api.Client) *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "exempt [PLAYER]",
		Short: "Leave a player out of balancing, or list those who are",
		Long: "Leave a player out of balancing: they get no delay, and do not count for the target.\n" +
			playerHelp + "\nWithout PLAYER, list the exemptions that were made with this command.",
		Example: "  evenping exempt caster\n  evenping exempt 3 --server duel",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listExemptions(cmd.Context(), cmd.OutOrStdout(), agent, server, wantsJSON(cmd))
			}
			request, err := exemptRequest(args[0], server)
			if err != nil {
				return err
			}
			added, err := agent.Exempt(cmd.Context(), request)
			if err != nil {
				return err
			}
			const happened = "is exempt: no delay, and no say in the target"
			return printExemptions(cmd.OutOrStdout(), added, happened, wantsJSON(cmd))
		},
	}
	addServerFlag(cmd, &server)
	addJSONFlag(cmd)
	return cmd
}

func unexemptCommand(agent *api.Client) *cobra.Command {
	var server string
	cmd := &cobra.Command{
		Use:   "unexempt PLAYER",
		Short: "Take an exempt player back into balancing",
		Long:  "Take an exempt player back into balancing.\n" + playerHelp,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := exemptRequest(args[0], server)
			if err != nil {
				return err
			}
			ended, err := agent.Unexempt(cmd.Context(), request)
			if err != nil {
				return err
			}
			return printExemptions(cmd.OutOrStdout(), ended, "is no longer exempt", wantsJSON(cmd))
		},
	}
	addServerFlag(cmd, &server)
	addJSONFlag(cmd)
	return cmd
}

func exemptRequest(player, server string) (request api.ExemptRequest, err error) {
	request.Server = server
	request.Addr, request.Player, err = parsePlayer(player)
	return request, err
}

// printExemptions says what has happened to each.
func printExemptions(w io.Writer, exemptions []api.Exemption, happened string, asJSON bool) error {
	if asJSON {
		return printJSON(w, map[string][]api.Exemption{"exemptions": exemptions})
	}
	for _, e := range exemptions {
		fmt.Fprintf(w, "%s: %s %s\n", e.Server, describeClient(e.Name, e.Addr), happened)
	}
	return nil
}

func listExemptions(ctx context.Context, w io.Writer, agent *api.Client, server string, asJSON bool) error {
	status, err := statusOf(ctx, agent, server)
	if err != nil {
		return err
	}
	exemptions := []api.Exemption{}
	for _, s := range status.Servers {
		exemptions = append(exemptions, s.Exemptions...)
	}
	if asJSON {
		return printExemptions(w, exemptions, "", asJSON)
	}
	if len(exemptions) == 0 {
		fmt.Fprintln(w, "No exemptions, apart from any in the config file.")
	}
	table := newTable(w, "SERVER", "NAME", "ADDRESS")
	for _, e := range exemptions {
		table.row(e.Server, cmp.Or(e.Name, "-"), address(e.Addr))
	}
	table.flush()
	return nil
}
