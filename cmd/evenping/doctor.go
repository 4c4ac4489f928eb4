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
	"evenping/internal/setup/doctor"
)

func doctorCommand(agent *api.Client) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the host, the config and the servers, and say how to fix them",
		Long: "Check the kernel, the privileges, the devices, the config, the password files and each server's rcon.\n" +
			"With an agent running, also check that players' packets are matched. It changes nothing.\n" +
			"It takes every flag of `evenping run`.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			setup := doctor.Setup{Agent: *agent, File: flags.file(), DryRun: flags.dryRun}
			setup.Config, setup.ConfigErr = flags.load()
			if setup.ConfigErr != nil {
				setup.Config = config.Config{Host: setup.Config.Host} // the devices can be checked all the same
			}
			findings := doctor.Check(cmd.Context(), setup)
			if !wantsJSON(cmd) {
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
	flags.addTo(cmd.Flags(), "check only what a dry run needs: not the kernel, the privileges or the firewall")
	addJSONFlag(cmd)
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
