// Package devlock keeps two agents off one network interface.
package devlock

import (
	"errors"
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

// ErrHeld means that another agent has the interface.
var ErrHeld = errors.New("another agent holds the lock")

// Lock is an abstract socket. That belongs to the network namespace,
// like the interface, and goes with the process however it ends.
type Lock struct {
	socket *net.UnixConn
}

func address(ifindex int) *net.UnixAddr {
	return &net.UnixAddr{Name: fmt.Sprintf("@evenping/%d", ifindex)}
}

// Acquire locks an interface, or returns ErrHeld.
func Acquire(ifindex int) (*Lock, error) {
	socket, err := net.ListenUnixgram("unixgram", address(ifindex))
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, ErrHeld
	}
	if err != nil {
		return nil, err
	}
	return &Lock{socket}, nil
}

// Release gives the interface up.
func (l *Lock) Release() error { return l.socket.Close() }

// IsHeld reports whether an agent has the interface. It needs no privilege.
func IsHeld(ifindex int) bool {
	conn, err := net.DialUnix("unixgram", nil, address(ifindex))
	if err != nil {
		return false
	}
	conn.Close()
	return true
}
