// Package setup finds the game servers that run on this host, and adds them to the config file.
// It only reads: a guessed password or protocol on a live port could get the host's address banned.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"evenping/internal/game"
)

// Server is a running game server.
type Server struct {
	Game game.Game
	// Addr has the unspecified address if the server listens on all.
	Addr    netip.AddrPort
	PID     int
	Program string
	// PasswordFrom names the file that has the rcon password, or the command line. Otherwise WhyNoPassword
	// says why none was found. Both are empty for a game without rcon.
	PasswordFrom, WhyNoPassword string

	password string
}

// Find returns the servers that listen in this network namespace, in the order of their ports.
// Without root, it sees only the caller's own.
func Find() ([]Server, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	sockets, err := listeningSockets(proc)
	if err != nil {
		return nil, fmt.Errorf("listing the sockets: %w", err)
	}
	processes, err := proc.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("listing the processes: %w", err)
	}

	var servers []Server
	for _, p := range processes {
		if s, ok := inspect(p, sockets); ok {
			servers = append(servers, s)
		}
	}
	slices.SortStableFunc(servers, func(a, b Server) int {
		return cmp.Or(cmp.Compare(a.Addr.Port(), b.Addr.Port()), a.Addr.Compare(b.Addr))
	})
	// A forked child has its parent's socket.
	sameSocket := func(a, b Server) bool { return a.Addr == b.Addr && a.Game.Protocol == b.Game.Protocol }
	return slices.CompactFunc(servers, sameSocket), nil
}

// inspect is not ok for a process that is no game server, has ended, or is not the caller's to see.
func inspect(p procfs.Proc, sockets map[string]socket) (s Server, ok bool) {
	executable, _ := p.Executable()
	program := filepath.Base(strings.TrimSuffix(executable, " (deleted)"))
	g, ok := game.OfProgram(program)
	if !ok {
		return Server{}, false
	}
	files, _ := p.FileDescriptorTargets()
	var addrs []netip.AddrPort
	for _, file := range files {
		if socket := sockets[file]; socket.protocol == g.Protocol {
			addrs = append(addrs, socket.addr)
		}
	}
	args, _ := p.CmdLine()
	if len(addrs) == 0 || len(args) == 0 {
		return Server{}, false
	}

	line := parseCommandLine(args[1:])
	s = Server{Game: g, Addr: gameAddr(addrs, cmp.Or(line.port(), g.Port)), PID: p.PID, Program: program}
	if g.Roster == game.FromRcon {
		s.findPassword(p, line)
	}
	return s, true
}

// gameAddr picks the socket that players use. An engine whose port is taken counts up from it, and has
// its other ports further off. IPv4 goes first, since the two families count separately.
func gameAddr(addrs []netip.AddrPort, expected uint16) netip.AddrPort {
	return slices.MinFunc(addrs, func(a, b netip.AddrPort) int {
		return cmp.Or(
			cmp.Compare(a.Addr().BitLen(), b.Addr().BitLen()),
			cmp.Compare(a.Port()-expected, b.Port()-expected), // a lower port wraps around
		)
	})
}

type socket struct {
	protocol game.Protocol
	addr     netip.AddrPort
}

// listeningSockets returns those that a player could reach, by their names in /proc/PID/fd.
func listeningSockets(proc procfs.FS) (map[string]socket, error) {
	udp4, errUDP4 := proc.NetUDP()
	udp6, errUDP6 := proc.NetUDP6()
	tcp4, errTCP4 := proc.NetTCP()  //nolint:staticcheck // netlink is faster, but needs a module that may be missing
	tcp6, errTCP6 := proc.NetTCP6() //nolint:staticcheck // likewise
	for _, err := range []error{errUDP4, errUDP6, errTCP4, errTCP6} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a kernel without IPv6 lacks its tables
			return nil, err
		}
	}

	sockets := map[string]socket{}
	for protocol, table := range map[game.Protocol]procfs.NetIPSocket{
		game.UDP: procfs.NetIPSocket(slices.Concat(udp4, udp6)),
		game.TCP: procfs.NetIPSocket(slices.Concat(tcp4, tcp6)),
	} {
		for _, row := range table {
			ip, _ := netip.AddrFromSlice(row.LocalAddr)
			if row.RemPort == 0 && !ip.IsLoopback() {
				addr := netip.AddrPortFrom(ip.Unmap(), uint16(row.LocalPort))
				sockets[fmt.Sprintf("socket:[%d]", row.Inode)] = socket{protocol: protocol, addr: addr}
			}
		}
	}
	return sockets, nil
}
