// Package matchlog writes and reads the match log: what was measured, what was decided, and who
// gave which command, as JSON Lines.
package matchlog

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"evenping/api"
)

const (
	// diskTimeout is the longest that Open and Close wait for the disk.
	diskTimeout = time.Second

	// What may wait for the disk. Commands get more room: a sample is followed by another.
	maxStatuses = 30
	maxCommands = 1000
)

var errStalled = errors.New("the disk does not answer")

// Options say where and what to write.
type Options struct {
	Path string
	// MaxSize bounds the bytes in Path and its rotated parts together.
	MaxSize int64
	// Addresses keeps players' addresses. Otherwise each has an alias.
	Addresses bool
	// Notify is told once when writing begins to fail. It is called from another goroutine.
	Notify func(error)
}

// Action is what a Command did.
type Action string

// The actions, beside those of api.Action.
const (
	SetLag     Action = "lag"
	ClearLag   Action = "lag_clear"
	LagExpired Action = "lag_expired"
	Exempt     Action = "exempt"
	Unexempt   Action = "unexempt"
	Name       Action = "name"
	Unname     Action = "unname"
	Reload     Action = "reload"
	Start      Action = "start"
	Stop       Action = "stop"
	Restart    Action = "restart"
	MatchStart Action = "match_start"
	MatchEnd   Action = "match_end"
	// DelaysLost follows Start for each match whose delays ended while the agent was away.
	DelaysLost Action = "delays_lost"
)

// Command is something that was done to the agent.
type Command struct {
	// By is like "alice (uid 1000)", or empty if nobody is known.
	By     string
	Action Action
	// Server is empty for all.
	Server string
	// Addr is the client of a lag, an exemption or a name.
	Addr netip.AddrPort
	// Identity is what that client was given, or no longer has.
	Identity api.Identity
	// Value is a lag's delay or a lock's target, and For is how long a lag lasts.
	Value, For time.Duration
	// Match is the one that starts or ends.
	Match *api.MatchRecord
}

// Log writes in the background, so that no disk can hold up its callers. A nil Log records nothing.
type Log struct {
	path    string
	notify  func(error)
	wake    chan struct{}
	stopped chan struct{}

	mu      sync.Mutex
	waiting backlog
	gap     *Gap // nil while nothing is missing
	closed  bool
}

// Open fails for a path that cannot be used. A disk that is full or hangs may recover, and is no error.
func Open(opts Options) (*Log, error) {
	if opts.MaxSize <= 0 {
		return nil, errors.New("opening the match log: its size must be above 0")
	}
	return open(opts, files{opts.Path, opts.MaxSize})
}

func open(opts Options, d disk) (*Log, error) {
	l := &Log{path: opts.Path, notify: opts.Notify, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	prepared := make(chan error, 1)
	go func() {
		defer close(l.stopped)
		w := writer{disk: d, masked: !opts.Addresses}
		prepared <- w.prepare()
		for range l.wake {
			l.flush(&w)
		}
	}()
	select {
	case err := <-prepared:
		diskFull := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
		if err != nil && !diskFull {
			l.Close()
			return nil, fmt.Errorf("opening the match log: %w", err)
		}
	case <-time.After(diskTimeout):
	}
	return l, nil
}

// Record notes what has changed in the status, which the caller must not modify afterwards.
// Call it once a second.
func (l *Log) Record(status api.Status) {
	l.enqueue(func(now time.Time) {
		if len(l.waiting.statuses) == maxStatuses {
			l.extendGap(now, errStalled)
			return
		}
		l.waiting.statuses = append(l.waiting.statuses, timed[api.Status]{now, status})
	})
}

// Command notes a command that was carried out.
func (l *Log) Command(c Command) {
	l.enqueue(func(now time.Time) {
		if len(l.waiting.commands) >= maxCommands {
			l.extendGap(now, errStalled)
			l.gap.Commands++
			return
		}
		l.waiting.commands = append(l.waiting.commands, timed[Command]{now, c})
	})
}

// Path is empty for a nil Log.
func (l *Log) Path() string {
	if l == nil {
		return ""
	}
	return l.path
}

// Trouble says why the log cannot be written now, or is empty.
func (l *Log) Trouble() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gap == nil {
		return ""
	}
	return l.gap.Why
}

// Close writes what is left, unless the disk takes more than a second.
func (l *Log) Close() {
	if l == nil {
		return
	}
	l.enqueue(func(time.Time) { l.closed = true })
	select {
	case <-l.stopped:
	case <-time.After(diskTimeout):
	}
}

// enqueue calls add with the lock held, and wakes the goroutine that writes.
func (l *Log) enqueue(add func(now time.Time)) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	add(time.Now())
	select {
	case l.wake <- struct{}{}:
	default:
	}
	if l.closed {
		close(l.wake)
	}
}

// extendGap opens a gap, or lengthens it. The caller holds the lock.
func (l *Log) extendGap(at time.Time, why error) {
	if l.gap == nil {
		l.gap = &Gap{From: at, Why: why.Error()}
		if l.notify != nil {
			go l.notify(fmt.Errorf("the match log has a gap until it can be written again: %w", why))
		}
	}
	if at.Before(l.gap.From) {
		l.gap.From = at
	}
}

// flush writes all that waits, after any gap that came before it.
func (l *Log) flush(w *writer) {
	taken, gap := l.take()
	if gap != nil {
		if err := w.gap(*gap); err != nil {
			l.putBack(taken, err)
			return
		}
		l.closeGap(*gap)
	}
	if err := taken.writeTo(w); err != nil {
		l.putBack(taken, err)
	}
}

// take empties the backlog. It also returns a copy of the gap, if there is one.
func (l *Log) take() (backlog, *Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.waiting
	l.waiting = backlog{}
	if l.gap == nil {
		return taken, nil
	}
	return taken, new(*l.gap)
}

// putBack lets the commands that could not be written wait for the next try. The statuses become a gap.
func (l *Log) putBack(unwritten backlog, why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	missingFrom := time.Now()
	if len(unwritten.statuses) > 0 {
		missingFrom = unwritten.statuses[0].at
	}
	l.extendGap(missingFrom, why)

	commands := slices.Concat(unwritten.commands, l.waiting.commands)
	kept := min(len(commands), maxCommands)
	l.waiting.commands = commands[:kept]
	l.gap.Commands += len(commands) - kept
}

// closeGap forgets a gap that is on the disk, but not the commands that were lost while it was written.
func (l *Log) closeGap(written Gap) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.gap.Commands -= written.Commands
	if l.gap.Commands == 0 {
		l.gap = nil
	}
}
