package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"evenping/api"
	"evenping/internal/agent"
	"evenping/internal/config"
	"evenping/loader"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func runCommand(socket *api.Client) *cobra.Command {
	var (
		host   hostFlags
		dryRun bool
	)
	server := serverFlags()
	server.String("name", "", "the server's name in status (default: its address)")
	server.String("game-port", "", "the game's port on the wire (default: the rcon port)")
	server.String("game-addr", "", "the game's address on the wire, where servers share a port")
	server.String("max-ping", "", "the maximum tolerable delay (default: the game's, mostly 150ms)")
	server.String("max-added", "", "the most delay that one player gets (default: max-ping)")
	server.String("policy", "", "how the target is chosen: highest, capped, fixed, fraction, top3 or teams (default highest)")
	server.String("target", "", "the target of the policy fixed")
	server.String("ping-source", "", "where round trips come from: auto, wire or rcon (default auto)")
	server.Bool("announce", false, "tell players in the game what was added")
	server.String("interval", "", "the time between polls (default: the game's)")

	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long: "Run the agent until it is interrupted. It takes its servers from a config file, or one server\n" +
			"from flags. With neither, and no " + config.DefaultPath + ", it serves `evenping lag` only.\n\n" +
			"SIGHUP reloads the file. SIGUSR2 ends the agent and leaves the delays to the next one, for 10 s.",
		Example: "  evenping run --config /etc/evenping/evenping.toml\n" +
			"  evenping run --game quake3 --rcon 127.0.0.1:27960 --password-file rcon.pass",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Signals come first: by default these would kill the agent.
			ctx, reloads := withRestart(cmd.Context()), make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			signal.Ignore(syscall.SIGPIPE) // losing the log's reader is no reason to disturb a match

			load := func() (config.Config, error) { return host.load(given(server)) }
			c, err := load()
			if err != nil {
				return usageError{err}
			}
			// On one core too, the user-space hold must be able to interrupt the rest of the agent.
			runtime.GOMAXPROCS(max(2, runtime.GOMAXPROCS(0)))
			// The cycle leaves little garbage, so collecting it early costs little and saves much memory.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(15)
			}
			log, flush := newLogger(cmd.ErrOrStderr())
			defer flush()
			return blameInterface(agent.Run(ctx, agent.Options{
				Config: c, Load: load, Reloads: reloads, Socket: socket.Socket, DryRun: dryRun, Version: version(), Log: log,
			}))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	host.addTo(flags)
	flags.BoolVar(&dryRun, "dry-run", false, "poll and decide, but delay nothing; needs no privilege")
	flags.AddFlagSet(server)
	return cmd
}

// serverFlags are named after the keys of a [[server]] table.
func serverFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("server", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.String("game", "", "the server's game: quake2, quake3, et, goldsrc, source, cs2, cod, darkplaces, quakeworld or tcp")
	flags.String("rcon", "", "the server's address, as HOST:PORT")
	flags.String("password-file", "", "a file that holds the rcon password (default: $"+config.PasswordVariable+")")
	return flags
}

// given returns the flags that were set, as the keys of a [[server]] table.
func given(flags *pflag.FlagSet) map[string]any {
	values := map[string]any{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			values[strings.ReplaceAll(flag.Name, "-", "_")] = flag.Value.String()
		}
	})
	return values
}

// hostFlags name the config file, and override it.
type hostFlags struct {
	path, backend string
	interfaces    []string
}

func (h *hostFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVarP(&h.path, "config", "c", "", "the config file (default "+config.DefaultPath+")")
	flags.StringSliceVarP(&h.interfaces, "interface", "i", nil, "the devices that face the players (default: that of the default route)")
	flags.StringVar(&h.backend, "backend", "", "what holds packets: auto, fq or userspace (default auto)")
}

func (h *hostFlags) load(server map[string]any) (config.Config, error) {
	c, err := loadConfig(h.path, server)
	if err != nil {
		return c, err
	}
	if len(h.interfaces) > 0 {
		c.Interfaces = h.interfaces
	}
	if h.backend != "" {
		if c.Backend, err = config.ParseBackend(h.backend); err != nil {
			return c, fmt.Errorf("--backend: %w", err)
		}
	}
	return c, nil
}

func loadConfig(path string, server map[string]any) (config.Config, error) {
	switch {
	case path != "" && len(server) > 0:
		return config.Config{}, errors.New("give a server's settings in the config file or as flags, not both")
	case len(server) > 0:
		return config.FromFlags(server)
	case path != "":
		return config.Load(path)
	}
	if _, err := os.Stat(config.DefaultPath); errors.Is(err, fs.ErrNotExist) {
		return config.Default(), nil
	}
	return config.Load(config.DefaultPath)
}

// blameInterface makes an unknown interface the user's error.
func blameInterface(err error) error {
	if errors.Is(err, loader.ErrNoInterface) {
		return usageError{err}
	}
	return err
}

// withRestart ends the context on SIGUSR2 too.
func withRestart(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR2)
	go func() {
		select {
		case <-signals:
			cancel(agent.ErrRestart)
		case <-ctx.Done():
		}
	}()
	return ctx
}
