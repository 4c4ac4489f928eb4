// Package devlock keeps two agents off one network interface.
//
// Each agent listens on the abstract socket @evenping/IFINDEX/RANDOM, which nobody can take first, and then looks
// for others. Such a socket belongs to the network namespace, like the interface, and goes with the process however
// it ends. But any user can bind any such name, so one counts only if its owner could be an agent.
package devlock

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

// ErrHeld means that another agent has the interface.
var ErrHeld = errors.New("another agent holds the lock")

// Lock is held until Release.
type Lock struct {
	listener net.Listener
}

func baseName(ifindex int) string { return fmt.Sprintf("@evenping/%d", ifindex) }

// Acquire locks an interface, or returns ErrHeld. Of two agents that try at once, at most one succeeds.
func Acquire(ifindex int) (*Lock, error) {
	name := baseName(ifindex) + "/" + rand.Text()
	listener, err := net.Listen("unix", name)
	if err != nil {
		return nil, err
	}
	go hangUpOnAll(listener)

	held, err := heldByAnother(ifindex, name)
	if held {
		err = ErrHeld
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &Lock{listener}, nil
}

// hangUpOnAll keeps the listener's backlog empty: with a full one, the next agent would not see the lock.
// By connecting, a caller has learned all it needs.
func hangUpOnAll(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // the process may be out of descriptors for a while
		default:
			conn.Close()
		}
	}
}

// Release gives the interface up.
func (l *Lock) Release() error { return l.listener.Close() }

// IsHeld reports whether an agent has the interface. It needs no privilege.
func IsHeld(ifindex int) bool {
	held, _ := heldByAnother(ifindex, "") // what cannot be seen is not reported
	return held
}

func heldByAnother(ifindex int, ownName string) (bool, error) {
	base := baseName(ifindex)
	names, err := socketNames(base)
	if err != nil {
		return false, fmt.Errorf("looking for another agent's socket: %w", err)
	}
	for _, name := range names {
		if strings.HasPrefix(name, base+"/") && name != ownName && listenerIsAgent(name) {
			return true, nil
		}
		if name == base && isFirstRelease(name) {
			return true, nil
		}
	}
	return false, nil
}

// socketNames returns those of this network namespace that have the prefix.
// A name with a line end can make up rows, so each is only a hint.
func socketNames(prefix string) (names []string, err error) {
	table, err := os.ReadFile("/proc/thread-self/net/unix")
	const nameColumn = 7
	for row := range strings.Lines(string(table)) {
		columns := strings.Fields(row)
		if len(columns) == nameColumn+1 && strings.HasPrefix(columns[nameColumn], prefix) {
			names = append(names, columns[nameColumn])
		}
	}
	return names, err
}
