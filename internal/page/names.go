package page

import (
	"fmt"
	"regexp"
	"strings"

	"evenping/api"
	"evenping/internal/plain"
)

const maxNameLength = 64

var (
	// Of IPv6, this takes only the ranges that hosts have: a clan tag such as "::ace::" is a valid address too.
	address = regexp.MustCompile(
		`(?i)(?:[23][[:xdigit:]]{3}|f[cde][[:xdigit:]]{2}):[[:xdigit:]]*:[[:xdigit:]:.]*|\d{1,3}(?:\.\d{1,3}){3}`)
	// A server's default name is HOST:PORT, and the host need not be a number.
	hostAndPort = regexp.MustCompile(`^\S+:\d+$`)
)

// publicText is a name as the page may show it.
func publicText(name string) string {
	if strings.ContainsAny(name, ".:") {
		name = address.ReplaceAllString(name, "…")
	}
	return fmt.Sprintf("%.*s", maxNameLength, plain.Text(name))
}

// publicNames gives each server a name of its own. One that is named by its address gets its place in the config.
func publicNames(servers []api.Server) []string {
	names := make([]string, len(servers))
	taken := make(map[string]bool, len(servers))
	for i, server := range servers {
		name := publicText(server.Name)
		if hostAndPort.MatchString(server.Name) {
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
