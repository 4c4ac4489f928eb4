package plain

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	// Of IPv6, this takes only the ranges that hosts have: a clan tag such as "::ace::" is a valid address too.
	ipv6   = `(?:[23][[:xdigit:]]{3}|f[cde][[:xdigit:]]{2}):[[:xdigit:]]*:[[:xdigit:]:.]*`
	ipv4   = `\d{1,3}(?:\.\d{1,3}){3}`
	domain = `(?:[a-z0-9-]+\.)+[a-z]{2,}`
)

var (
	// In a name, a domain counts only with a port: "TeamLiquid.Rapha" is a player.
	addressInName  = regexp.MustCompile(`(?i)` + ipv6 + `|` + ipv4 + `(?::\d+)?|` + domain + `:\d{2,5}\b`)
	addressInError = regexp.MustCompile(`(?i)` + domain + `|[a-z][a-z0-9-]*:\d{4,5}\b`)
	hostAndPort    = regexp.MustCompile(`^(\S+):(\d+)$`)
	fullHost       = regexp.MustCompile(`(?i)(?:` + ipv4 + `|` + domain + `|^localhost|\[.*:.*\])$`)
)

// WithoutAddresses puts … in place of each address in a name, or in a text about players.
func WithoutAddresses(s string) string {
	if !strings.ContainsAny(s, ".:") {
		return s
	}
	return addressInName.ReplaceAllString(s, "…")
}

// WithoutHosts is for an error's text. It also takes out whatever may be a host's name.
func WithoutHosts(s string) string {
	return addressInError.ReplaceAllString(WithoutAddresses(s), "…")
}

// IsAddress reports whether a server is called HOST:PORT, as one without a name is.
// After a single word, a low number or a year is no game's port: "eu:1" and "cup:2027" are names.
func IsAddress(serverName string) bool {
	const lowestGamePort = 2100
	parts := hostAndPort.FindStringSubmatch(serverName)
	if parts == nil {
		return false
	}
	port, err := strconv.ParseUint(parts[2], 10, 16)
	return err == nil && (port >= lowestGamePort || fullHost.MatchString(parts[1]))
}
