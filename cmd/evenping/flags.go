package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"evenping/internal/config"
	"evenping/internal/game"
)

// serverFlags are named after the keys of a [[server]] table.
func serverFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("server", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.String("game", "", "the server's game: "+strings.Join(game.Names(), ", "))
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
	flags.StringSliceVarP(&h.interfaces, "interface", "i", nil,
		"the devices that face the players (default: that of the default route)")
	flags.StringVar(&h.backend, "backend", "", "what holds packets: auto, fq or userspace (default auto)")
}

// load reads the configuration, and puts the flags on top.
func (h *hostFlags) load(server map[string]any) (config.Config, error) {
	c, err := loadConfig(h.path, server)
	if err != nil {
		return c, err
	}
	if len(h.interfaces) > 0 {
		c.Interfaces = h.interfaces
	}
	if h.backend != "" {
		c.Backend, err = config.ParseBackend(h.backend)
		if err != nil {
			return c, fmt.Errorf("--backend: %w", err)
		}
	}
	return c, nil
}

// loadConfig takes one server from flags, or else reads a file. The default file may be absent.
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
