package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"evenping/api"
	"evenping/internal/agent"
	"evenping/internal/config"
	"evenping/internal/discovery"
	"evenping/loader"

	"github.com/spf13/cobra"
)

func runCommand(socket *api.Client) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long: "Run the agent until it is interrupted. It takes its servers from a config file, or one server\n" +
			"from flags. With neither, and no " + config.DefaultPath + ", it serves `evenping lag` only.\n\n" +
			"SIGHUP reloads the file. SIGUSR2 ends the agent and leaves the delays to the next one, for 10 s.\n" +
			"SIGTERM or Ctrl-C ramps the delays down, and a second one ends them at once.\n" +
			"If the file has a mistake at a restart, the agent goes on with the last good one, and says so.",
		Example: "  evenping run --config /etc/evenping/evenping.toml\n" +
			"  evenping run --game quake3 --rcon 127.0.0.1:27960 --password-file rcon.pass",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Signals come first: by default these would kill the agent.
			ctx, hurry, release := stopSignals(cmd.Context())
			defer release()
			reloads := make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			signal.Ignore(syscall.SIGPIPE) // losing the log's reader is no reason to disturb a match

			tuneRuntime()
			log, flush := newLogger(cmd.ErrOrStderr())
			defer flush()
			return runOrFallBack(&flags, socket.Socket, func(c config.Config, configErr error) error {
				file := discovery.File{Load: flags.load, Host: c.Host}
				return agent.Run(ctx, agent.Options{
					Host:      c.Host,
					Servers:   file.ListOf(c),
					ConfigErr: configErr,
					Discovery: file,
					Reloads:   reloads,
					Hurry:     hurry,
					Socket:    socket.Socket,
					DryRun:    flags.dryRun,
					Version:   version(),
					Log:       log,
				})
			})
		},
	}
	flags.addTo(cmd.Flags(), "poll and decide, but delay nothing; needs no privilege")
	return cmd
}

// runOrFallBack runs the agent on its configuration. If that is refused, and the agent before has left
// a copy of the last good one, it runs on the copy: a typo must not end the delays of running matches.
func runOrFallBack(flags *runFlags, socket string, run func(c config.Config, configErr error) error) error {
	c, err := flags.load()
	if err != nil {
		lastGood, ok := flags.loadLastGood(socket)
		if !ok {
			return usageError{err}
		}
		return blameInterface(run(lastGood, err))
	}

	// Some mistakes show only on the host, such as a misspelt interface.
	err = run(c, nil)
	if errors.As(err, new(agent.HostError)) {
		lastGood, ok := flags.loadLastGood(socket)
		if ok && len(lastGood.Differences(c.Host)) > 0 {
			err = run(lastGood, err)
		}
	}
	return blameInterface(err)
}

// tuneRuntime fits Go's runtime to the agent's work.
func tuneRuntime() {
	// On one core too, the user-space hold must be able to interrupt the rest of the agent.
	// With only two processors, it would wait whenever a cycle and the garbage collector run together.
	runtime.GOMAXPROCS(max(4, runtime.GOMAXPROCS(0)))
	// Collecting earlier than Go's default costs little CPU, and saves much memory with many servers.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(15)
	}
}

// blameInterface makes an unknown interface the user's error.
func blameInterface(err error) error {
	if errors.Is(err, loader.ErrNoInterface) {
		return usageError{err}
	}
	return err
}

// stopSignals returns a context that ends with the first signal to stop or to restart,
// and one that ends with a second.
func stopSignals(parent context.Context) (stop, hurry context.Context, release func()) {
	stop, cancelStop := context.WithCancelCause(parent)
	hurry, cancelHurry := context.WithCancel(context.WithoutCancel(parent))
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGUSR2)

	go func() {
		defer cancelHurry()
		if <-signals == syscall.SIGUSR2 {
			cancelStop(agent.ErrRestart)
		}
		cancelStop(nil)
		<-signals
	}()
	return stop, hurry, func() {
		signal.Stop(signals)
		close(signals)
	}
}
