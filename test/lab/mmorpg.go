package lab

import (
	"github.com/spf13/cobra"

	"evenping/test/internal/lab/mmorpg"
)

func mmorpgCommand() *cobra.Command {
	var plan mmorpg.Plan
	cmd := &cobra.Command{
		Use:   "mmorpg",
		Short: "Play an MMORPG's TCP traffic in a VM: beside other traffic, and equalized",
		Long: "Plays an MMORPG's TCP traffic in a VM: beside other traffic, and equalized.\n" +
			"Trials that --out already has are not run again. See docs/measurements/tcp-games.md.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return plan.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&plan.Studies, "study", mmorpg.Studies, "the studies to run")
	flags.Uint64Var(&plan.Seed, "seed", 1, "the seed of the first repeat; the others count up from it")
	flags.IntVar(&plan.Repeats, "repeats", 5, "trials of each condition")
	flags.IntVar(&plan.Seconds, "seconds", 10, "how long a trial is measured, on the guest's clock")
	flags.StringVar(&plan.KernelDir, "kernel", ".cache/kernels/6.12", "a kernel that test/fetch-kernels has unpacked")
	flags.StringVar(&plan.Dir, "out", "results/mmorpg", "the directory for the CSV file and the plots")
	return cmd
}
