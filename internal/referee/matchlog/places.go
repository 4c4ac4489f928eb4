package matchlog

import (
	"path/filepath"
	"strings"

	"evenping/api"
)

const (
	defaultPath = "/var/log/evenping/match.jsonl"
	// A socket's folder is usually in memory, and a small one.
	maxSizeBesideSocket = 20_000_000
)

// Place is where a log can go, and how large it may become there.
type Place struct {
	Path    string
	MaxSize int64
}

// DefaultPlaces are for an agent whose config names no path, the best one first.
// Only the agent with the default socket gets the host's log, so that two agents never share one.
func DefaultPlaces(socket string, maxSize int64) []Place {
	besideSocket := Place{
		Path:    strings.TrimSuffix(socket, filepath.Ext(socket)) + ".match.jsonl",
		MaxSize: min(maxSize, maxSizeBesideSocket),
	}
	if socket != api.DefaultSocket {
		return []Place{besideSocket}
	}
	return []Place{{defaultPath, maxSize}, besideSocket}
}

// FindDefault returns the log that an agent with this socket has left in a default place, or "".
func FindDefault(socket string) string {
	for _, place := range DefaultPlaces(socket, 0) {
		if len(Parts(place.Path)) > 0 {
			return place.Path
		}
	}
	return ""
}
