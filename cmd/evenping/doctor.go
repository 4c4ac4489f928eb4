package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/doctor"
)

func doctorCommand(agent *api.Client) *cobra.Command {
	var (
		host   hostFlags
		asJSON bool
	)
	server := serverFlags()
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the host, the config and the servers, and say how to fix them",
		Long: "Check the kernel, the privileges, the devices, the config, the password files and each server's rcon.\n" +
			"With an agent running, also check that players' packets are matched. It changes nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup := doctor.Setup{Agent: *agent}
			setup.Config, setup.ConfigErr = host.load(given(server))
			if setup.ConfigErr != nil {
				// The devices can be checked all the same.
				interfaces := setup.Config.Interfaces
				if len(host.interfaces) > 0 {
					interfaces = host.interfaces
				}
				setup.Config = config.Default()
				setup.Config.Interfaces = interfaces
			}
			findings := doctor.Check(cmd.Context(), setup)
			if !asJSON {
				printFindings(cmd.OutOrStdout(), findings)
			} else if err := printJSON(cmd.OutOrStdout(), map[string][]doctor.Finding{"findings": findings}); err != nil {
				return err
			}

			if setup.ConfigErr != nil {
				return usagef("the configuration is refused")
			}
			if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Fail }) {
				return errors.New("a check has failed")
			}
			return nil
		},
	}
	cmd.Flags().SortFlags = false
	host.addTo(cmd.Flags())
	cmd.Flags().AddFlagSet(server)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printFindings(w io.Writer, findings []doctor.Finding) {
	for _, f := range findings {
		level := string(f.Level)
		if f.Level == doctor.Warn || f.Level == doctor.Fail {
			level = strings.ToUpper(level)
		}
		fmt.Fprintf(w, "%-4s  %s: %s\n", level, f.Subject, f.Text)
		printIf(w, "      -> %s\n", f.Fix)
	}
}
