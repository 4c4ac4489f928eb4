// Package bot plays OpenArena over the network, knowing only the map and what the server sends it.
package bot

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"time"

	"evenping/test/internal/bot/quake3"
)

const (
	// A stock client sends 30 packets a second, to a server that runs 20 frames.
	tick  = 33 * time.Millisecond
	frame = 50 * time.Millisecond

	lateBy        = 10 * time.Millisecond
	serverTimeout = 15 * time.Second
)

// Counts show whether a bot and its server have had the processor when they needed it.
type Counts struct {
	// LateTicks came over 10 ms late, or never.
	Ticks, LateTicks int
	// MissedFrames are the server's frames for which no snapshot came.
	Frames, MissedFrames int
}

// Bot is one player.
type Bot struct {
	client   quake3.Client
	strategy strategy

	mu     sync.Mutex
	counts Counts
}

// New makes a bot. Bots differ only in their names and their seeds.
func New(name string, seed uint64) *Bot {
	random := rand.New(rand.NewPCG(seed, 0))
	b := &Bot{client: quake3.Client{Name: name, Qport: uint16(random.Uint32())}}
	b.strategy = strategy{random: random, lives: random.IntN(len(weapons))}
	return b
}

// Counts are those so far. Frames is 0 until the bot is in the game.
func (b *Bot) Counts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counts
}

// Play joins the server at the other end of conn, and plays until ctx ends.
func (b *Bot) Play(ctx context.Context, conn net.Conn) error {
	buffer := make([]byte, 2048)
	due := time.Now()
	lastReceived := time.Now()
	for ctx.Err() == nil {
		_ = conn.SetReadDeadline(due) // the read reports a closed socket
		n, err := conn.Read(buffer)
		now := time.Now()
		switch {
		case err == nil:
			lastReceived = now
			if !b.client.Accepted() {
				due = now
			}
			err = b.receive(buffer[:n], now)
		case now.Sub(lastReceived) > serverTimeout:
			err = errors.New("the server is silent")
		case errors.Is(err, os.ErrDeadlineExceeded):
			command := b.strategy.decide(now, b.client.Compensated)
			_, err = conn.Write(b.client.Packet(command))
			due = b.next(due, now)
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%s: %w", b.client.Name, err)
		}
	}
	return nil
}

func (b *Bot) receive(packet []byte, now time.Time) error {
	snapshot, err := b.client.Receive(packet)
	if snapshot == nil {
		return err
	}
	if last := b.strategy.snapshot; last != nil {
		frames := int((snapshot.Time - last.Time) / frame)
		b.mu.Lock()
		b.counts.Frames += frames
		b.counts.MissedFrames += max(frames-1, 0)
		b.mu.Unlock()
	}
	b.strategy.observe(snapshot, now)
	return nil
}

// next counts the tick that was due, and returns when the next one is.
func (b *Bot) next(due, now time.Time) time.Time {
	if !b.client.Accepted() {
		return now.Add(2 * time.Second)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; !due.After(now); due = due.Add(tick) {
		b.counts.Ticks++
		if now.Sub(due) > lateBy {
			b.counts.LateTicks++
		}
	}
	return due
}
