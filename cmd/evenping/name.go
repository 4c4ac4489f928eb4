package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/plain"
)

func nameCommand(agent *api.Client) *cobra.Command {
	var (
		request   api.NameRequest
		spectator bool
	)
	cmd := &cobra.Command{
		Use:   "name [PLAYER [NAME]]",
		Short: "Give a player a name, a team or the role of a spectator",
		Long: "Give a player a name, a team or the role of a spectator. It is kept by address, and what you\n" +
			"leave out stays as it is.\n" + playerHelp + "\nWithout PLAYER, list what was given with this command.",
		Example: "  evenping name player-2 Rapha --team red\n  evenping name 198.51.100.12 Caster --spectator",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("spectator") {
				request.Spectator = &spectator
			}
			if len(args) == 0 && request.Identity == (api.Identity{}) {
				return listNames(cmd.Context(), cmd.OutOrStdout(), agent, request.Server, wantsJSON(cmd))
			}
			if err := readNameArgs(&request, args); err != nil {
				return err
			}
			named, err := agent.Name(cmd.Context(), request)
			if err != nil {
				return err
			}
			return printNames(cmd.OutOrStdout(), named, wantsJSON(cmd))
		},
	}
	addServerFlag(cmd, &request.Server)
	cmd.Flags().StringVar(&request.Team, "team", "", "the player's team, for a game that does not tell it")
	cmd.Flags().BoolVar(&spectator, "spectator", false, "the client only watches; --spectator=false takes that back")
	addJSONFlag(cmd)
	return cmd
}

func unnameCommand(agent *api.Client) *cobra.Command {
	var request api.NameRequest
	cmd := &cobra.Command{
		Use:   "unname PLAYER",
		Short: "Forget the name, team and role that a player was given",
		Long:  "Forget the name, team and role that a player was given with `evenping name`.\n" + playerHelp,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := readNameArgs(&request, args); err != nil {
				return err
			}
			forgotten, err := agent.Unname(cmd.Context(), request)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printNames(cmd.OutOrStdout(), forgotten, wantsJSON(cmd))
			}
			for _, c := range forgotten {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: forgot %s\n", c.Server, describeClient(c.Name, c.Addr))
			}
			return nil
		},
	}
	addServerFlag(cmd, &request.Server)
	addJSONFlag(cmd)
	return cmd
}

// readNameArgs reads PLAYER [NAME].
func readNameArgs(request *api.NameRequest, args []string) (err error) {
	if len(args) == 0 {
		return usagef("say which player: %s", playerHelp)
	}
	if len(args) > 1 {
		request.Name = args[1]
	}
	request.Addr, request.Player, err = parsePlayer(args[0])
	return err
}

func listNames(ctx context.Context, w io.Writer, agent *api.Client, server string, asJSON bool) error {
	clients, err := agent.Names(ctx)
	if err != nil {
		return err
	}
	if server != "" {
		if _, err := statusOf(ctx, agent, server); err != nil { // it refuses an unknown server
			return err
		}
		clients = slices.DeleteFunc(clients, func(c api.NamedClient) bool { return c.Server != server })
	}
	if len(clients) == 0 && !asJSON {
		fmt.Fprintln(w, "No names, apart from any in the config file.")
		return nil
	}
	return printNames(w, clients, asJSON)
}

func printNames(w io.Writer, clients []api.NamedClient, asJSON bool) error {
	if asJSON {
		return printJSON(w, map[string][]api.NamedClient{"names": clients})
	}
	table := newTable(w, "SERVER", "ADDRESS", "NAME", "TEAM", "ROLE")
	for _, c := range clients {
		table.row(c.Server, address(c.Addr), cmp.Or(plain.Text(c.Name), "-"), cmp.Or(plain.Text(c.Team), "-"),
			describeRole(c.Spectator))
	}
	table.flush()
	return nil
}

func describeRole(spectator *bool) string {
	switch {
	case spectator == nil:
		return "-"
	case *spectator:
		return "spectator"
	}
	return "player"
}
