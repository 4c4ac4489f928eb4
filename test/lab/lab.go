// Package lab is the command line of evenping-lab. It is here because only code under test/ can import the rig.
// It is not meant for other programs.
package lab

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"evenping/test/internal/lab"
)

// Main runs the command line, and returns the exit code.
func Main() int { return lab.Main(program{}) }

type program struct{}

func (program) Run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root := &cobra.Command{
		Use:           "evenping-lab",
		Short:         "Benchmarks and experiments on the real agent",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(fairnessCommand())
	root.AddCommand(benchCommand())
	root.AddCommand(mmorpgCommand())
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "evenping-lab: interrupted; with the same command, an experiment continues from here")
	default:
		fmt.Fprintln(os.Stderr, "evenping-lab:", err)
	}
	return 1
}
