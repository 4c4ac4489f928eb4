// Package discovery makes one list of the servers to equalize: those of the config file, and those in containers.
package discovery

import (
	"evenping/api"
	"evenping/internal/config"
)

// Source knows which servers there are.
type Source interface {
	// List returns all of them, as they are now.
	List() (List, error)
}

// List is a complete, checked set of servers. The agent applies it whole or not at all.
type List struct {
	Servers []config.Server
	// Defaults are what containers inherit, and the limits of their labels.
	Defaults config.Defaults
	// Refused are the containers that have no server in the list.
	Refused []api.RefusedContainer
	// Warnings name what an admin should look at, though the list can be used.
	Warnings []string
	// Copy is what the config file said.
	Copy config.Copy
}
