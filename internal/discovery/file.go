package discovery

import (
	"fmt"
	"slices"

	"evenping/internal/config"
)

// File is the Source that reads the config file, or the flags that stand for it.
type File struct {
	// Load reads it again.
	Load func() (config.Config, error)
	// Host is the settings that the agent has started with.
	Host config.Host
}

// List reads the file.
func (f File) List() (List, error) {
	c, err := f.Load()
	if err != nil {
		return List{}, err
	}
	return f.ListOf(c), nil
}

// ListOf is List for a configuration that has been read already.
func (f File) ListOf(c config.Config) List {
	warnings := slices.Clone(c.Warnings)
	for _, s := range c.Servers {
		if err := s.CheckPasswordFile(); err != nil {
			warning := fmt.Sprintf("%s cannot log in to rcon until you fix its password file: %v", s.Name, err)
			warnings = append(warnings, warning)
		}
		if s.TokenFile != "" && c.Push == "" {
			warnings = append(warnings, s.Name+` has a token_file, but no plugin can reach it without the key push`)
		}
		if err := s.CheckTokenFile(); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s accepts no token until you fix its token file: %v", s.Name, err))
		}
	}
	for _, key := range f.Host.Differences(c.Host) {
		warnings = append(warnings, key+" has changed, which takes a restart")
	}
	return List{Servers: c.Servers, Defaults: c.Defaults, Warnings: warnings, Copy: c.Copy}
}
