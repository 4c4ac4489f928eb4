package rcon

import (
	"regexp"
	"strings"
)

// An engine that names the map does so above the table, and so before any player's name.
var mapLine = regexp.MustCompile(`^(?:Current )?map *: *([\w./+-]{1,64})`)

// Map returns the map that the server named in its latest status, or "" if its engine names none there.
func (c *Client) Map() string { return c.mapName }

func mapName(status string) string {
	const headerLength = 1024
	for line := range strings.Lines(status[:min(len(status), headerLength)]) {
		if match := mapLine.FindStringSubmatch(line); match != nil {
			return strings.Clone(match[1]) // a slice would keep the whole reply in memory
		}
	}
	return ""
}
