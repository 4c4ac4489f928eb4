// Package discovery finds the servers to equalize. Each way of finding them is a Source, in a file of its own.
package discovery

import "evenping/internal/config"

// Source knows which servers there are.
type Source interface {
	// List returns all of them, as they are now.
	List() (List, error)
}

// List is a complete, checked set of servers. The agent applies it whole or not at all.
type List struct {
	Servers []config.Server
	// Warnings name what an admin should look at, though the list can be used.
	Warnings []string
}
