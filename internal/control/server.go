// Package control is the agent's end of the control socket. Package api has the other end.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"evenping/api"
)

// The status of thousands of servers takes seconds on a busy host.
const timeout = 15 * time.Second

// Agent is what the socket gives access to.
type Agent interface {
	Status() api.Status
	SetLag(Caller, api.LagRequest) (api.Lag, error)
	// ClearLags returns the lags that it cleared. A zero address selects all.
	ClearLags(Caller, api.LagRequest) ([]api.Lag, error)
	// Referee changes all the selected servers, or none.
	Referee(Caller, api.MatchRequest) ([]api.Match, error)
	Reload(Caller) (api.Reloaded, error)
}

// Listen makes the socket, for its owner and, unless that is nil, a group. It replaces one that a killed agent left.
func Listen(path string, group *user.Group) (net.Listener, error) {
	if err := RemoveStale(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("making the control socket (--socket can move it): %w", err)
	}
	// On Linux the file takes the socket's mode, so it is never open to others.
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) (err error) {
		controlErr := conn.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) })
		return errors.Join(controlErr, err)
	}}
	listener, err := config.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, fmt.Errorf("making the control socket (--socket can move it): %w", err)
	}
	if group == nil {
		return listener, nil
	}
	gid, err := strconv.Atoi(group.Gid)
	if err == nil {
		err = os.Lchown(path, -1, gid)
	}
	if err == nil {
		err = os.Chmod(path, 0o660)
	}
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("giving the control socket to the group %s, of which the agent's user must be a member: %w", group.Name, err)
	}
	return listener, nil
}

// ErrInUse means that an agent answers on the socket.
var ErrInUse = errors.New("another evenping is running")

// RemoveStale removes a socket on which nobody listens.
func RemoveStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil //nolint:nilerr // nothing to remove, or nothing that we could
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s is not a socket; choose another --socket", path)
	}
	conn, err := net.DialTimeout("unix", path, timeout)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err != nil {
		return fmt.Errorf("checking the control socket: %w", err)
	}
	conn.Close()
	return fmt.Errorf("%w, on %s: stop it first, or give this one its own --socket", ErrInUse, path)
}

// Serve answers requests in the background until stop is called.
func Serve(listener net.Listener, agent Agent) (stop func()) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+api.StatusRoute, func(w http.ResponseWriter, _ *http.Request) { respond(w, agent.Status(), nil) })
	mux.Handle("POST "+api.SetLagRoute, handle(agent.SetLag))
	mux.Handle("POST "+api.ClearLagRoute, handle(agent.ClearLags))
	mux.Handle("POST "+api.MatchRoute, handle(agent.Referee))
	mux.HandleFunc("POST "+api.ReloadRoute, func(w http.ResponseWriter, r *http.Request) {
		result, err := agent.Reload(callerOf(r.Context()))
		respond(w, result, err)
	})

	server := &http.Server{Handler: mux, ConnContext: withCaller, ReadTimeout: timeout, WriteTimeout: timeout}
	go func() { _ = server.Serve(listener) }() // returns only when stopped
	return func() { _ = server.Close() }
}

func handle[In, Out any](do func(Caller, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, 64<<10))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil {
			respond(w, nil, api.BadRequest("reading the request: "+err.Error()))
			return
		}
		out, err := do(callerOf(r.Context()), in)
		respond(w, out, err)
	}
}

func respond(w http.ResponseWriter, result any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		code := http.StatusInternalServerError
		if errors.As(err, new(api.BadRequest)) {
			code = http.StatusBadRequest
		}
		w.WriteHeader(code)
		result = api.Failure{Error: err.Error()}
	}
	_ = json.NewEncoder(w).Encode(result) // a client that left needs no answer
}
