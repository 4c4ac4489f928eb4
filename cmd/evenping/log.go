package main

import (
	"bytes"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// newLogger writes for a person on a terminal, and JSON elsewhere. If nobody
// reads, it drops lines rather than hold up the cycle.
func newLogger(w io.Writer) (log zerolog.Logger, flush func()) {
	if isTerminal(w) {
		w = zerolog.ConsoleWriter{Out: w, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}
	}
	direct := zerolog.New(w).With().Timestamp().Logger()
	queue := &logQueue{lines: make(chan []byte, 8192), done: make(chan struct{})}
	go queue.copyTo(w, direct)
	return direct.Output(queue), queue.flush
}

// logQueue is used instead of zerolog's diode, which can keep the last line back until the next one comes.
type logQueue struct {
	lines   chan []byte // a nil line ends it
	done    chan struct{}
	dropped atomic.Int64
}

// copyTo writes the lines out. It tells of dropped ones through a logger that does not go through the queue.
func (q *logQueue) copyTo(w io.Writer, direct zerolog.Logger) {
	defer close(q.done)
	for line := range q.lines {
		if line == nil {
			return
		}
		_, _ = w.Write(line) // there is nowhere to complain
		dropped := q.dropped.Swap(0)
		if dropped > 0 {
			direct.Warn().Int64("lines", dropped).Msg("a part of this log was dropped")
		}
	}
}

// flush ends the queue, and waits up to a second for its lines to be written.
func (q *logQueue) flush() {
	_, _ = q.Write(nil)
	select {
	case <-q.done:
	case <-time.After(time.Second):
	}
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}
