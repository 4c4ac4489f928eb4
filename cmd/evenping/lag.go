package main

import (
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/plain"
	"evenping/internal/referee"
)

func lagSetCommand(agent *api.Client) *cobra.Command {
	var (
		request api.LagRequest
		lasts   time.Duration
	)
	cmd := &cobra.Command{
		Use:   "set PLAYER DELAY",
		Short: "Hold a client's packets, on top of any automatic delay",
		Long: "Hold a client's packets, on top of any automatic delay and up to 1s in all. The delay builds up\n" +
			"by 125 ms a second. " + playerHelp + "\nAn IP without a port needs --server, --port or --all-traffic.",
		Example: "  evenping lag set ann 200ms\n" +
			"  evenping lag set 198.51.100.10:27960 200ms\n" +
			"  evenping lag set 198.51.100.10 200ms --server duel --for 5m",
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			delay, err := config.ParseDelay(args[1])
			if err != nil {
				return usageError{err}
			}
			request.Addr, request.Player, err = parsePlayer(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("for") && lasts < time.Millisecond {
				return usagef("--for must be longer than %s", lasts)
			}
			request.Delay = api.ToMillis(delay)
			request.For = api.ToMillis(lasts)
			if err := referee.CheckLag(request); err != nil {
				return err
			}
			lag, err := agent.SetLag(cmd.Context(), request)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s is lagged by %s (%s; ends %s)\n",
				describeClient(lag.Name, lag.Addr), delay, describeScope(lag.Scope), describeEnd(lag))
			return nil
		},
	}
	addScopeFlags(cmd, &request.Scope)
	cmd.Flags().DurationVar(&lasts, "for", 0, "end the lag after this long, such as 5m")
	return cmd
}

func lagClearCommand(agent *api.Client) *cobra.Command {
	var request api.LagRequest
	cmd := &cobra.Command{
		Use:   "clear [PLAYER]",
		Short: "End a client's lags, or everyone's",
		Long: "End a client's lags, or everyone's.\n" + playerHelp + "\nWith several servers, a lag in a running match " +
			"needs the player's name or slot, or the lag's\n--server, --port or --all-traffic.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				request.Addr, request.Player, err = parsePlayer(args[0])
				if err != nil {
					return err
				}
			}
			cleared, err := agent.ClearLags(cmd.Context(), request)
			switch {
			case err != nil:
				return err
			case len(cleared) == 0 && len(args) > 0:
				return fmt.Errorf("%s has no such lag; see `evenping lag list`", args[0])
			case len(cleared) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No lags.")
			}
			for _, lag := range cleared {
				client := describeClient(lag.Name, lag.Addr)
				fmt.Fprintf(cmd.OutOrStdout(), "Cleared %s (%s)\n", client, describeScope(lag.Scope))
			}
			if request.Player != "" || request.Scope != (api.Scope{}) {
				return nil
			}
			status, err := agent.Status(cmd.Context())
			printKeptLags(cmd.OutOrStdout(), status.Lags, request.Addr)
			return err
		},
	}
	addScopeFlags(cmd, &request.Scope)
	return cmd
}

// printKeptLags tells of those that are left after a client's were cleared, or for no client everyone's.
func printKeptLags(w io.Writer, left []api.Lag, client netip.AddrPort) {
	for _, lag := range left {
		anyPort := netip.AddrPortFrom(lag.Addr.Addr(), 0)
		if !client.IsValid() || client == lag.Addr || client == anyPort {
			fmt.Fprintf(w, "Kept %s (%s): it is part of a running match\n",
				describeClient(lag.Name, lag.Addr), describeScope(lag.Scope))
		}
	}
}

func lagListCommand(agent *api.Client) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the manual lags",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := agent.Status(cmd.Context())
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(cmd.OutOrStdout(), map[string][]api.Lag{"lags": status.Lags})
			case len(status.Lags) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No lags.")
			}
			printLags(cmd.OutOrStdout(), status.Lags)
			return nil
		},
	}
	addJSONFlag(cmd)
	return cmd
}

func addScopeFlags(cmd *cobra.Command, scope *api.Scope) {
	cmd.Flags().StringVar(&scope.Server, "server", "", "only the game packets of this configured server")
	cmd.Flags().Uint16Var(&scope.Port, "port", 0, "only UDP and TCP from this local port")
	cmd.Flags().BoolVar(&scope.AllTraffic, "all-traffic", false, "everything that goes to the address")
}

// A word like this is a mistyped address rather than a name.
var nearlyAnAddress = regexp.MustCompile(`^(\d+\.\d+\.[\d.]*|\[?[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:]*\]?)([:/].*)?$`)

// parsePlayer returns an address, or else a name or a slot. It gives port 0, which is any port, for an IP without one.
func parsePlayer(s string) (client netip.AddrPort, player string, err error) {
	const examples = "198.51.100.10:27960 or [2001:db8::10]:27960"
	if client, err := netip.ParseAddrPort(s); err == nil {
		return client, "", nil
	}
	if addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(s, "["), "]")); err == nil {
		return netip.AddrPortFrom(addr, 0), "", nil
	}
	if s == "" || nearlyAnAddress.MatchString(s) {
		return netip.AddrPort{}, "", usagef("%q is not IP or IP:PORT, such as %s", s, examples)
	}
	return netip.AddrPort{}, s, nil
}

// describeClient takes an empty name for a client that was given by address.
func describeClient(name string, addr netip.AddrPort) string {
	if name == "" {
		return address(addr)
	}
	return fmt.Sprintf("%s at %s", plain.Text(name), address(addr))
}

func printLags(w io.Writer, lags []api.Lag) {
	table := newTable(w, "ADDRESS", "TRAFFIC", "LAG", "STAMPED", "PACKETS", "ENDS")
	for _, lag := range lags {
		table.row(describeClient(lag.Name, lag.Addr), describeScope(lag.Scope),
			millis(&lag.Delay), millis(&lag.Stamped), lag.Packets, describeEnd(lag))
	}
	table.flush()
}

func describeScope(s api.Scope) string {
	switch {
	case s.Server != "":
		return "from server " + s.Server
	case s.Port != 0:
		return fmt.Sprint("from port ", s.Port)
	case s.AllTraffic:
		return "all traffic"
	}
	return "from any port"
}

func describeEnd(lag api.Lag) string {
	if lag.Until.IsZero() {
		return "when cleared"
	}
	return "in " + time.Until(lag.Until).Round(time.Second).String()
}
