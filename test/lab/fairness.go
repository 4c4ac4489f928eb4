package lab

import (
	"cmp"

	"github.com/spf13/cobra"

	"evenping/test/internal/lab/fairness"
)

func fairnessCommand() *cobra.Command {
	var (
		design   = fairness.Full()
		quick    bool
		dir      string
		parallel int
	)
	cmd := &cobra.Command{
		Use:   "fairness",
		Short: "Have lagged bots play near ones on OpenArena, without and with evenping",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defaultDir := "results/fairness"
			if quick {
				design = design.Quick()
				defaultDir = "results/fairness-quick"
			}
			dir = cmp.Or(dir, defaultDir)
			return fairness.Run(cmd.Context(), design, dir, parallel, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&quick, "quick", false, "play only the main case, a static 200 ms, and half of its games")
	flags.StringVar(&dir, "out", "",
		"the directory for results, and to resume from (default results/fairness, or results/fairness-quick)")
	flags.IntVar(&design.Games, "games", design.Games, "games for each condition")
	flags.DurationVar(&design.Length, "length", design.Length, "the counted part of a game")
	flags.Uint64Var(&design.Seed, "seed", design.Seed, "for the bots' choices and the dynamic delays")
	flags.StringVar(&design.KernelDir, "kernel", design.KernelDir, "for fq: a kernel that test/fetch-kernels has unpacked")
	flags.IntVar(&parallel, "parallel", 12, "games at a time")
	return cmd
}
