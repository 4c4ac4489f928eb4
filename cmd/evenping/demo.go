package main

import (
	"os"
	"os/signal"
	"syscall"

	"evenping/internal/setup/demo"

	"github.com/spf13/cobra"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Equalize four practice players, in throwaway namespaces",
		Long: "Start a practice server, four players at different distances and the real agent, all in\n" +
			"throwaway network namespaces, and show the round trips that the players measure. Needs root.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) // it ends by itself, and cleans up
			return demo.Run(cmd.Context(), self, cmd.OutOrStdout())
		},
	}
}
