package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/game"
	"evenping/rcon"

	"github.com/spf13/cobra"
)

type listedPlayer struct {
	Slot      int            `json:"slot"`
	Name      string         `json:"name"`
	Addr      netip.AddrPort `json:"addr"`
	Ping      int64          `json:"ping_ms"`
	Spectator bool           `json:"spectator,omitempty"`
}

type listing struct {
	Players []listedPlayer `json:"players"`
	Skipped []api.Skipped  `json:"skipped"`
}

func playersCommand() *cobra.Command {
	var from string
	server := serverFlags()
	cmd := &cobra.Command{
		Use:   "players --game GAME (--rcon HOST:PORT | --from FILE)",
		Short: "List a server's players and their pings, once",
		Long:  "List a server's players as the agent would see them. It needs no privilege and no running agent.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rows, err := playerRows(cmd, given(server), from)
			if err != nil {
				return err
			}
			return printListing(cmd.OutOrStdout(), list(rows), wantsJSON(cmd))
		},
	}
	cmd.Flags().AddFlagSet(server)
	cmd.Flags().StringVar(&from, "from", "", "read a saved reply to status from this file, or from - for standard input")
	addJSONFlag(cmd)
	return cmd
}

// playerRows reads the saved reply if one is named, and otherwise polls the server that the flags describe.
func playerRows(cmd *cobra.Command, server map[string]any, from string) ([]rcon.Row, error) {
	if server["game"] == nil {
		return nil, usagef("--game is missing: say which game the server runs, such as quake3")
	}
	g, err := game.Lookup(fmt.Sprint(server["game"]))
	switch {
	case err != nil:
		return nil, usagef("--game: %w", err)
	case g.Roster != game.FromRcon:
		return nil, usagef("--game: %s has no rcon; its players come from its traffic, and evenping status shows them",
			g.Family())
	case (from == "") == (server["rcon"] == nil):
		return nil, usagef("give either --rcon HOST:PORT or --from FILE")
	case from == "":
		return pollRows(cmd.Context(), server)
	}

	rows, err := readRows(g.Rcon, from, cmd.InOrStdin())
	// Copying a table from a terminal easily loses the blank line at its end.
	if errors.Is(err, rcon.ErrUnterminated) {
		fmt.Fprintln(cmd.ErrOrStderr(), "evenping: warning:", err)
		return rows, nil
	}
	return rows, err
}

func readRows(engine rcon.Engine, path string, input io.Reader) ([]rcon.Row, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	text, err := io.ReadAll(io.LimitReader(input, rcon.MaxReply+1))
	if err != nil {
		return nil, err
	}
	rows, err := engine.Parse(text)
	if err != nil {
		return rows, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

// pollRows tries twice: other tools can use up a server's rcon limit. Both tries
// share one client, which does not repeat a login that could lead to a ban.
func pollRows(ctx context.Context, flags map[string]any) ([]rcon.Row, error) {
	c, err := config.FromFlags(flags)
	if err != nil {
		return nil, usageError{err}
	}
	server := c.Servers[0]
	password, err := server.Password()
	if err != nil {
		return nil, usageError{err}
	}
	client := server.RconClient()
	defer client.Close()
	return rcon.Retry(ctx, server.Game.Rcon, func() ([]rcon.Row, error) { return client.Poll(ctx, password) })
}

func list(rows []rcon.Row) listing {
	l := listing{Players: []listedPlayer{}, Skipped: []api.Skipped{}}
	for _, row := range rows {
		if row.Skip == "" {
			player := listedPlayer{row.Slot, row.Name, row.Addr, row.Ping.Milliseconds(), row.Spectator}
			l.Players = append(l.Players, player)
		} else {
			l.Skipped = append(l.Skipped, api.Skipped{Slot: row.Slot, Name: row.Name, Reason: string(row.Skip)})
		}
	}
	return l
}

func printListing(w io.Writer, l listing, asJSON bool) error {
	if asJSON {
		return printJSON(w, l)
	}
	if len(l.Players) == 0 {
		fmt.Fprintln(w, "No players.")
	}
	table := newTable(w, "SLOT", "NAME", "ADDRESS", "PING")
	for _, p := range l.Players {
		if p.Spectator {
			p.Name += " (spectator)"
		}
		table.row(p.Slot, p.Name, address(p.Addr), p.Ping)
	}
	table.flush()
	printSkipped(w, l.Skipped)
	return nil
}
