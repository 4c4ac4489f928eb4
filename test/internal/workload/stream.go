package workload

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"time"
)

// Stream is one direction of a connection whose two ends are both in this process.
// So it times messages by counting bytes, and needs no header that would change their sizes.
type Stream struct {
	mu       sync.Mutex
	sent     []Delivery
	complete int // how many of them have arrived
	partial  int // bytes of the next
	err      error
}

// Delivery is what became of a message. Arrived is zero until its last byte has been read.
type Delivery struct {
	Size          int
	Sent, Arrived time.Time
}

// Play writes the messages to one end until ctx ends, and reads them from the other until that is closed.
// Like a game, it keeps to its schedule whatever becomes of them.
func Play(ctx context.Context, messages iter.Seq[Message], from io.Writer, to io.Reader) *Stream {
	s := new(Stream)
	go s.write(ctx, messages, from)
	go s.read(to)
	return s
}

func (s *Stream) write(ctx context.Context, messages iter.Seq[Message], from io.Writer) {
	var payload []byte
	due := time.Now()
	for m := range messages {
		due = due.Add(m.Gap)
		if time.Sleep(time.Until(due)); ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		s.sent = append(s.sent, Delivery{Size: m.Size, Sent: time.Now()})
		s.mu.Unlock()
		payload = slices.Grow(payload, m.Size)
		if _, err := from.Write(payload[:m.Size]); err != nil {
			s.fail(err)
			return
		}
	}
}

func (s *Stream) read(to io.Reader) {
	for buffer := make([]byte, 8<<10); ; {
		n, err := to.Read(buffer)
		s.mu.Lock()
		for s.partial += n; s.complete < len(s.sent) && s.partial >= s.sent[s.complete].Size; s.complete++ {
			s.partial -= s.sent[s.complete].Size
			s.sent[s.complete].Arrived = time.Now()
		}
		s.mu.Unlock()
		if err != nil {
			s.fail(err)
			return
		}
	}
}

func (s *Stream) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
}

// Deliveries returns the messages so far, and the error that has ended the connection, if one has.
func (s *Stream) Deliveries() ([]Delivery, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent), s.err
}
