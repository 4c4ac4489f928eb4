package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"evenping/loader"
)

// Host is the settings that belong to no server. A change to them takes a restart.
type Host struct {
	// Interfaces is empty for the device of the default route.
	Interfaces []string
	Backend    loader.Backend
	// SocketGroup may use the control socket. It is nil for none.
	SocketGroup *user.Group
	// Metrics is the HOST:PORT on which they are served, or empty.
	Metrics string
	// Page is the same for the page for players and casters.
	Page string
	// Push is the same for the rosters that plugins push.
	Push      string
	MatchLog  MatchLog
	Discovery Discovery
}

// MatchLog without a Path records only matches, in a place that the agent chooses.
type MatchLog struct {
	Path      string
	MaxSize   int64
	Addresses bool
}

// Default is the configuration without a file.
func Default() Config {
	return Config{Host: Host{Backend: loader.Auto, MatchLog: MatchLog{MaxSize: 100 * humanize.MByte}}}
}

func (h *Host) read(root *table, dir string) {
	set(root, "interface", &h.Interfaces, listOf(text))
	set(root, "backend", &h.Backend, fromText(ParseBackend))
	set(root, "socket_group", &h.SocketGroup, fromText(parseGroup))
	set(root, "metrics", &h.Metrics, listenAddr)
	set(root, "page", &h.Page, listenAddr)
	set(root, "push", &h.Push, listenAddr)
	h.MatchLog.read(root.table("match_log"), dir)
	h.Discovery.read(root.table("discovery"), dir)
}

func (l *MatchLog) read(t *table, dir string) {
	set(t, "path", &l.Path, pathFrom(dir))
	set(t, "max_size", &l.MaxSize, size)
	set(t, "addresses", &l.Addresses, boolean)
	t.finish()
}

// Differences returns the keys in which the two differ.
func (h Host) Differences(other Host) (keys []string) {
	for key, same := range map[string]bool{
		"interface":    slices.Equal(h.Interfaces, other.Interfaces),
		"backend":      h.Backend == other.Backend,
		"socket_group": fmt.Sprint(h.SocketGroup) == fmt.Sprint(other.SocketGroup),
		"metrics":      h.Metrics == other.Metrics,
		"page":         h.Page == other.Page,
		"push":         h.Push == other.Push,
		"match_log":    h.MatchLog == other.MatchLog,
		"discovery":    h.Discovery == other.Discovery,
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// ParseBackend reads a backend's name.
func ParseBackend(name string) (loader.Backend, error) {
	return oneOf(loader.Auto, loader.FQ, loader.Userspace)(name)
}

func parseGroup(name string) (*user.Group, error) {
	if _, err := strconv.ParseUint(name, 10, 31); err == nil {
		return &user.Group{Gid: name, Name: name}, nil
	}
	group, err := user.LookupGroup(name)
	if errors.As(err, new(user.UnknownGroupError)) {
		return nil, fmt.Errorf("there is no group %q in /etc/group: "+
			"make it with `groupadd --system`, or give its number", name)
	}
	return group, err
}

// ParseListenAddr reads the address of a listener, such as that for the metrics.
func ParseListenAddr(addr string) (string, error) { return listenAddr(addr) }

// listenAddr takes a bare port to be on the loopback address.
func listenAddr(value any) (string, error) {
	addr := strings.TrimSpace(fmt.Sprint(value))
	if !strings.Contains(addr, ":") {
		addr = "127.0.0.1:" + addr
	}
	_, service, splitErr := net.SplitHostPort(addr)
	if _, err := port(service); splitErr != nil || err != nil {
		return "", fmt.Errorf(`%q is not an address such as "127.0.0.1:9464"`, fmt.Sprint(value))
	}
	return addr, nil
}

func size(value any) (int64, error) {
	n, err := humanize.ParseBytes(fmt.Sprint(value))
	if err != nil || n < humanize.MByte || n > math.MaxInt64 {
		return 0, fmt.Errorf(`%q is not a size from "1MB" up`, fmt.Sprint(value))
	}
	return int64(n), nil
}
