package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// Listen makes the socket, for its owner and, unless that is nil, a group. It replaces one that a killed agent left.
func Listen(path string, group *user.Group) (net.Listener, error) {
	if err := RemoveStale(path); err != nil {
		return nil, err
	}
	listener, err := listenPrivately(path)
	if err != nil {
		return nil, fmt.Errorf("making the control socket (--socket can move it): %w", err)
	}
	if group == nil {
		return listener, nil
	}
	if err := share(path, group); err != nil {
		listener.Close()
		return nil, fmt.Errorf("giving the control socket to the group %s, of which the agent's user must be a member: %w",
			group.Name, err)
	}
	return listener, nil
}

// listenPrivately sets the socket's mode before it has a file. On Linux the file takes that mode,
// so it is never open to others.
func listenPrivately(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		var chmodErr error
		err := conn.Control(func(fd uintptr) { chmodErr = syscall.Fchmod(int(fd), 0o600) })
		return errors.Join(err, chmodErr)
	}}
	return config.Listen(context.Background(), "unix", path)
}

func share(path string, group *user.Group) error {
	gid, err := strconv.Atoi(group.Gid)
	if err != nil {
		return err
	}
	if err := os.Lchown(path, -1, gid); err != nil {
		return err
	}
	return os.Chmod(path, 0o660)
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
