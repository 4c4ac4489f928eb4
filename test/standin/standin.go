// Package standin plays the rcon side of game servers, with each engine's layout, splitting,
// challenge, rate limit and bans. It needs no privilege, and shares no code with package rcon.
//
// It is not under test/internal because the tests of rcon and of the commands use it too.
package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Player is one row of a status. Slots count from 0, whatever the engine prints.
type Player struct {
	Slot           int
	Name           string
	Addr           netip.AddrPort
	Qport          int
	Ping           time.Duration
	Bot, Spectator bool
}

// Players makes n humans, each with an address and a ping of their own.
func Players(n int) []Player {
	players := make([]Player, n)
	for i := range players {
		ip := netip.AddrFrom4([4]byte{198, 51, 100, byte(i + 1)})
		players[i] = Player{
			Slot:  i,
			Name:  fmt.Sprint("player ", i),
			Addr:  netip.AddrPortFrom(ip, uint16(27000+i*997%38000)),
			Qport: 31000 + i,
			Ping:  time.Duration(10+i) * time.Millisecond,
		}
	}
	return players
}

// Record is what has been done to a server.
type Record struct {
	// Commands are those that ran, but for echo, cmdlist, and status, which Polls counts.
	Commands []string
	Polls    int
	// Broadcasts are the texts that all players saw.
	Broadcasts []string
	// Logins counts the requests with a password, Limited those packets that were over the rate limit.
	Logins, BadLogins, Limited int
	// PlainLogins counts the passwords that came unsigned to an engine that knows signed ones.
	PlainLogins  int
	Banned, Hung bool
}

// Server is one stand-in. It takes all its clients for one address.
type Server struct {
	engine Engine

	mu        sync.Mutex
	password  string
	players   []Player
	status    string
	variables map[string]string
	record    Record
	failures  []time.Time
	// The rate limit's state.
	spent   float64
	spentAt time.Time
	// challenges are by client, where the engine has them.
	challenges map[string]string
	sessions   map[net.Conn]bool
}

// New makes a server with nobody on it. With an empty password, its rcon is off.
func New(engine Engine, password string) *Server {
	s := &Server{
		engine:     engine,
		password:   password,
		variables:  map[string]string{},
		challenges: map[string]string{},
		sessions:   map[net.Conn]bool{},
	}
	maps.Copy(s.variables, engine.variables)
	s.SetPlayers()
	return s
}

// Start serves on a free loopback port until the test ends.
func Start(t testing.TB, engine Engine, password string) (s *Server, addr string) {
	t.Helper()
	s = New(engine, password)
	if engine.TCP() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		go s.ServeTCP(listener)
		return s, listener.Addr().String()
	}
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go s.ServeUDP(conn)
	return s, conn.LocalAddr().String()
}

// SetPlayers replaces the players, whose slots must ascend.
func (s *Server) SetPlayers(players ...Player) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.players = slices.Clone(players)
	s.status = s.engine.Status(players)
}

// Set sets a variable.
func (s *Server) Set(variable, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.variables[variable] = value
}

// Restart forgets the challenges and ends the sessions.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.challenges)
	for conn := range s.sessions {
		conn.Close()
	}
}

// Exhaust uses up the rate limit, as another tool could.
func (s *Server) Exhaust() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent = s.engine.limit.burst
	s.spentAt = time.Now()
}

// Record returns what has happened so far.
func (s *Server) Record() Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.record
	record.Commands = slices.Clone(record.Commands)
	record.Broadcasts = slices.Clone(record.Broadcasts)
	return record
}

// rateLimit allows a burst in each period: refilled evenly, or all at once if it is a window.
type rateLimit struct {
	burst  float64
	period time.Duration
	window bool
}

// admit counts one request against the rate limit, and reports whether it is within it.
func (s *Server) admit() bool {
	limit := s.engine.limit
	elapsed := time.Since(s.spentAt)
	switch {
	case limit.burst == 0:
		return true
	case !limit.window:
		s.spent = max(0, s.spent-limit.burst*elapsed.Seconds()/limit.period.Seconds())
		s.spentAt = time.Now()
	case elapsed > limit.period:
		s.spent = 0
		s.spentAt = time.Now()
	}
	if s.spent+1 > limit.burst {
		s.record.Limited++
		return false
	}
	s.spent++
	return true
}

// logIn counts a login, and reports whether it is accepted.
// Valve's engines ban after five bad ones in 30 s, or ten in all.
func (s *Server) logIn(right bool) bool {
	s.record.Logins++
	if right && s.password != "" {
		return true
	}
	s.record.BadLogins++
	s.failures = slices.DeleteFunc(s.failures, func(at time.Time) bool { return time.Since(at) > 30*time.Second })
	s.failures = append(s.failures, time.Now())
	s.record.Banned = s.engine.bans && (len(s.failures) >= 5 || s.record.BadLogins >= 10)
	return false
}

// run returns a command's output.
func (s *Server) run(command string) string {
	if command == s.engine.statusCommand() {
		s.record.Polls++
		s.record.Hung = s.engine.hangs != nil && s.engine.hangs(s.variables["version"], s.players)
		return s.status
	}
	name, argument, _ := strings.Cut(command, " ")
	if name == "echo" {
		return argument + "\n"
	}
	if name == "cmdlist" {
		return s.listCommands(argument)
	}
	s.record.Commands = append(s.record.Commands, command)
	if name == "cvarlist" {
		return s.listVariable(argument) + "\n300 total cvars\n"
	}
	if name == "listCvars" {
		return s.listDaemonVariable(argument)
	}
	if value, ok := s.variables[name]; ok {
		return fmt.Sprintf(cmp.Or(s.engine.variableFormat, "%q is %q\n"), name, value)
	}
	if s.engine.broadcastsUnknown && name != s.engine.tell {
		s.record.Broadcasts = append(s.record.Broadcasts, command)
	}
	return ""
}

// listCommands knows only the command that writes to one player. OpenJK describes each command that it lists.
func (s *Server) listCommands(pattern string) string {
	matches, _ := path.Match(pattern, s.engine.tell)
	switch {
	case !matches:
		return "0 commands\n"
	case s.engine.tell == "svtell":
		return " svtell^2 - Writes to one player^7\n\n90 total commands\n1 matching commands\n"
	}
	return s.engine.tell + "\n1 commands\n"
}

func (s *Server) listVariable(name string) string {
	value, ok := s.variables[name]
	if !ok {
		return ""
	}
	return fmt.Sprintf("S        %s %q\n", name, value)
}

// listDaemonVariable is listVariable for Unvanquished's engine.
func (s *Server) listDaemonVariable(name string) string {
	value, ok := s.variables[name]
	if !ok {
		return "0 cvars\n"
	}
	return fmt.Sprintf("  %s S________ \"%s^*\" - text - a description\n1 cvars\n", name, value)
}
