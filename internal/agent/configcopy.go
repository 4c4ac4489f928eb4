package agent

import (
	"sync"

	"github.com/rs/zerolog"

	"evenping/internal/config"
)

// configCopy keeps the configuration in use for the next agent, in case the file has a mistake by then.
type configCopy struct {
	path string // empty if no copy is kept
	// startedWith has the host's settings that are in force.
	startedWith config.Copy
	log         zerolog.Logger
	// err is that of the last write. It changes only within a command.
	err error

	mu      sync.Mutex
	refused error
}

func (c *configCopy) keep(file config.Copy) { c.write(file.WithHostOf(c.startedWith)) }

func (c *configCopy) drop() { c.write(config.Copy{}) }

func (c *configCopy) write(file config.Copy) {
	if c.path == "" {
		return
	}
	c.err = file.Save(c.path)
	if c.err != nil {
		c.log.Warn().Err(c.err).Msg("a restart with a mistake in the config file could not go on as now")
	}
}

// refusal says why the settings are not those of the file, or is nil.
func (c *configCopy) refusal() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refused
}

func (c *configCopy) setRefusal(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = err
}

// warnings are for a referee who starts a match.
func (c *configCopy) warnings() []string {
	if c.refusal() == nil {
		return nil
	}
	return []string{"the config file was refused, and the agent runs on the last good one: see `evenping status`"}
}
