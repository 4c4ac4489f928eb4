// Package devlock keeps two agents off one network interface.
//
// The lock is made of abstract sockets. They belong to the network namespace, like the interface, and go with
// the process however it ends. But any user can bind any such name, so a name alone proves nothing:
//
//   - Each agent listens on @evenping/IFINDEX/RANDOM, which nobody can take first, and then looks for others.
//     One counts only if its owner could be an agent.
//   - The first release knows only the datagram socket @evenping/IFINDEX. We take that too when it is free,
//     and judge its owner in the same way when it is not.
package devlock

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
)

// ErrHeld means that another agent has the interface.
var ErrHeld = errors.New("another agent holds the lock")

// Lock is held until Release.
type Lock struct {
	ifindex  int
	listener net.Listener
	fixed    net.PacketConn // nil while someone else has the fixed name
}

func fixedName(ifindex int) string { return fmt.Sprintf("@evenping/%d", ifindex) }

// Acquire locks an interface, or returns ErrHeld. Of two agents that try at once, at most one succeeds.
func Acquire(ifindex int) (*Lock, error) {
	listener, err := net.Listen("unix", fixedName(ifindex)+"/"+rand.Text())
	if err != nil {
		return nil, err
	}
	go hangUpOnAll(listener)
	l := &Lock{ifindex: ifindex, listener: listener}
	l.Refresh()

	held, err := heldByAnother(ifindex, l)
	if err == nil && held {
		err = ErrHeld
	}
	if err != nil {
		return nil, errors.Join(err, l.Release())
	}
	return l, nil
}

// hangUpOnAll keeps the listener's backlog empty. By connecting, a caller has learned all it needs.
func hangUpOnAll(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		conn.Close()
	}
}

// Refresh takes the fixed name if we lack it and it is free.
func (l *Lock) Refresh() {
	if l.fixed != nil {
		return
	}
	if conn, err := net.ListenPacket("unixgram", fixedName(l.ifindex)); err == nil {
		l.fixed = conn
	}
}

// Release gives the interface up.
func (l *Lock) Release() error {
	var err error
	if l.fixed != nil {
		err = l.fixed.Close()
	}
	return errors.Join(err, l.listener.Close())
}

// IsHeld reports whether an agent has the interface. It needs no privilege.
func IsHeld(ifindex int) bool {
	held, _ := heldByAnother(ifindex, nil) // what cannot be seen is not reported
	return held
}

// heldByAnother does not count our own lock, which can be nil.
func heldByAnother(ifindex int, own *Lock) (bool, error) {
	sockets, err := listSockets(fixedName(ifindex))
	if err != nil {
		// Without a list, only the fixed name can tell.
		if own != nil && own.fixed != nil {
			return false, nil
		}
		return false, fmt.Errorf("finding out who has the socket %s: %w", fixedName(ifindex), err)
	}
	for _, s := range sockets {
		switch {
		case s.name == fixedName(ifindex) && s.datagram:
			isOurs := own != nil && own.fixed != nil
			if !isOurs && datagramOwnerIsAgent(s) {
				return true, nil
			}
		case strings.HasPrefix(s.name, fixedName(ifindex)+"/"):
			isOurs := own != nil && s.name == own.listener.Addr().String()
			if !isOurs && listenerIsAgent(s.name) {
				return true, nil
			}
		}
	}
	return false, nil
}
