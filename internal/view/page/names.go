package page

import (
	"fmt"

	"evenping/api"
	"evenping/internal/plain"
)

// maxNameLength holds the longest name of a match.
const maxNameLength = 80

// publicText is a name as the page may show it.
func publicText(name string) string {
	return fmt.Sprintf("%.*s", maxNameLength, plain.Text(plain.WithoutAddresses(name)))
}

// matchName is empty for a match without a name of its own: its ID means nothing to a viewer.
func matchName(server api.Server) string {
	if server.Match == server.MatchID {
		return ""
	}
	return publicText(server.Match)
}

// publicNames gives each server a name of its own. One that is named by its address gets its place in the config.
func publicNames(servers []api.Server) []string {
	names := make([]string, len(servers))
	taken := make(map[string]bool, len(servers))
	for i, server := range servers {
		name := publicText(server.Name)
		if plain.IsAddress(server.Name) {
			name = fmt.Sprint("Server ", i+1)
		}
		for taken[name] {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		taken[name] = true
		names[i] = name
	}
	return names
}
