package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"

	"evenping/internal/config"
	"evenping/internal/plain"
	"evenping/internal/setup"

	"github.com/spf13/cobra"
)

func initCommand() *cobra.Command {
	var (
		path      string
		printOnly bool
	)
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find the game servers on this host, and add them to the config file",
		Long: "Find the game servers that run on this host, and add the new ones to the end of the config file.\n" +
			"Each rcon password that is found goes into a file of its own. Nothing is sent to a server,\n" +
			"no password is shown, and nothing is overwritten.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := findServers(cmp.Or(path, config.DefaultPath))
			if err != nil {
				return err
			}
			if !printOnly {
				if err := plan.Write(); err != nil {
					return err
				}
			}
			switch {
			case wantsJSON(cmd):
				return printJSON(cmd.OutOrStdout(), foundServers(plan))
			case printOnly:
				return printPlan(cmd, plan)
			}
			printFound(cmd.OutOrStdout(), plan)
			printNextStep(cmd.OutOrStdout(), plan)
			return nil
		},
	}
	cmd.Flags().StringVarP(&path, "config", "c", "", "the config file (default "+config.DefaultPath+")")
	cmd.Flags().BoolVar(&printOnly, "print", false, "print what would be added, and write nothing")
	addJSONFlag(cmd)
	return cmd
}

func findServers(path string) (setup.Plan, error) {
	servers, err := setup.Find()
	switch {
	case err != nil:
		return setup.Plan{}, err
	case len(servers) == 0 && os.Geteuid() != 0:
		return setup.Plan{}, errors.New("no game server of yours was found; use sudo to see other users'")
	case len(servers) == 0:
		return setup.Plan{}, errors.New("no known game server listens on this host: start it first, " +
			"or add it to the config file by hand. Servers in containers need [discovery.docker]")
	}
	plan, err := setup.NewPlan(path, servers)
	if err != nil {
		return plan, usageError{err}
	}
	return plan, nil
}

// foundServer is an element of `init --json`.
type foundServer struct {
	Name          string         `json:"name"`
	Game          string         `json:"game"`
	Addr          netip.AddrPort `json:"addr"`
	PID           int            `json:"pid"`
	Program       string         `json:"program"`
	Configured    bool           `json:"already_configured"`
	PasswordFrom  string         `json:"password_from,omitempty"`
	PasswordFile  string         `json:"password_file,omitempty"`
	WhyNoPassword string         `json:"why_no_password,omitempty"`
}

func foundServers(plan setup.Plan) (found []foundServer) {
	for _, e := range plan.Entries {
		found = append(found, foundServer{
			Name: e.Name, Game: e.Game.Name, Addr: e.Addr, PID: e.PID, Program: e.Program, Configured: e.Configured,
			PasswordFrom: e.PasswordFrom, PasswordFile: e.PasswordFile, WhyNoPassword: e.WhyNoPassword,
		})
	}
	return found
}

// printPlan has only the config's text on standard output.
func printPlan(cmd *cobra.Command, plan setup.Plan) error {
	printFound(cmd.ErrOrStderr(), plan)
	fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was written, and so no password file either.")
	text, err := plan.Text()
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

// printFound takes care with the names of programs and files, which any user of the host can choose.
func printFound(w io.Writer, plan setup.Plan) {
	table := newTable(w, "NAME", "ADDRESS", "PROGRAM", "PID", "PLAYERS FROM")
	for _, e := range plan.Entries {
		players := "the traffic"
		switch {
		case e.Configured:
			players = "(in the config already)"
		case e.PasswordFile != "":
			players = "rcon, with the password from " + plain.Text(e.PasswordFrom)
		}
		table.row(e.Name, e.Addr, plain.Text(e.Program), e.PID, players)
	}
	table.flush()
	for _, e := range plan.New() {
		if e.WhyNoPassword != "" {
			fmt.Fprintf(w, "  %s has no rcon password: %s\n", e.Name, plain.Text(e.WhyNoPassword))
		}
	}
}

func printNextStep(w io.Writer, plan setup.Plan) {
	added := len(plan.New())
	if added == 0 {
		fmt.Fprintf(w, "\n%s has all of them, and is unchanged.\n", plan.Path)
		return
	}
	start := "systemctl enable --now evenping"
	if plan.Path != config.DefaultPath {
		start = "evenping run --config " + plan.Path
	}
	fmt.Fprintf(w, "\nAdded %d server(s) to %s. Start the agent between matches, or reload one that runs:\n"+
		"  sudo %s\n  sudo evenping reload\n", added, plan.Path, start)
}
