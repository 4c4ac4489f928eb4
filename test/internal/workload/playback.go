package workload

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"time"
)

// Playback is the messages in one direction of a connection.
// Both ends are in this process, so it times messages by counting bytes.
// It needs no header that would change their sizes.
type Playback struct {
	mu      sync.Mutex
	sent    []Delivery
	arrived int // how many of them have arrived whole
	partial int // how many bytes of the next one have arrived
	err     error
}

// Delivery is what became of a message. Arrived is zero until its last byte has been read.
type Delivery struct {
	Size          int
	Sent, Arrived time.Time
}

// Play writes the messages to one end until ctx ends, and reads them from the other until that is closed.
// Like a game, it keeps to its schedule whatever becomes of them.
func Play(ctx context.Context, messages iter.Seq[Message], from io.Writer, to io.Reader) *Playback {
	p := new(Playback)
	go p.write(ctx, messages, from)
	go p.read(to)
	return p
}

func (p *Playback) write(ctx context.Context, messages iter.Seq[Message], from io.Writer) {
	due := time.Now()
	for m := range messages {
		due = due.Add(m.Gap)
		time.Sleep(time.Until(due))
		if ctx.Err() != nil {
			return
		}
		p.mu.Lock()
		p.sent = append(p.sent, Delivery{Size: m.Size, Sent: time.Now()})
		p.mu.Unlock()
		if _, err := from.Write(make([]byte, m.Size)); err != nil {
			p.fail(err)
			return
		}
	}
}

func (p *Playback) read(to io.Reader) {
	buffer := make([]byte, 8<<10)
	for {
		n, err := to.Read(buffer)
		p.countBytes(n)
		if err != nil {
			p.fail(err)
			return
		}
	}
}

// countBytes marks the messages that n more bytes complete.
func (p *Playback) countBytes(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.partial += n
	for p.arrived < len(p.sent) && p.partial >= p.sent[p.arrived].Size {
		p.partial -= p.sent[p.arrived].Size
		p.sent[p.arrived].Arrived = time.Now()
		p.arrived++
	}
}

func (p *Playback) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
	}
}

// Deliveries returns the messages so far, and the error that has ended the connection, if one has.
func (p *Playback) Deliveries() ([]Delivery, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.sent), p.err
}
