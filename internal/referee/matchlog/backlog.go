package matchlog

import (
	"time"

	"evenping/api"
)

// timed is a value with the time at which it was handed in.
type timed[T any] struct {
	at    time.Time
	value T
}

// backlog is what waits for the disk.
type backlog struct {
	statuses []timed[api.Status]
	commands []timed[Command]
}

// writeTo writes in order of time. After an error, the backlog has what is not written.
func (b *backlog) writeTo(w *writer) error {
	for len(b.statuses)+len(b.commands) > 0 {
		if b.commandIsNext() {
			if err := w.command(b.commands[0].at, b.commands[0].value); err != nil {
				return err
			}
			b.commands = b.commands[1:]
			continue
		}
		if err := w.status(b.statuses[0].at, b.statuses[0].value); err != nil {
			return err
		}
		b.statuses = b.statuses[1:]
	}
	return nil
}

// commandIsNext puts a command before a status of the same time, which may show its effect.
func (b *backlog) commandIsNext() bool {
	if len(b.commands) == 0 {
		return false
	}
	return len(b.statuses) == 0 || !b.commands[0].at.After(b.statuses[0].at)
}
