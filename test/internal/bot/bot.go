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

	lateBy   = 10 * time.Millisecond
	patience = 15 * time.Second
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
	client quake3.Client
	mind   mind

	mu     sync.Mutex
	counts Counts
}

// New makes a bot. Bots differ only in their names and their luck.
func New(name string, seed uint64) *Bot {
	luck := rand.New(rand.NewPCG(seed, 0))
	return &Bot{client: quake3.Client{Name: name, Qport: uint16(luck.Uint32())}, mind: mind{luck: luck, lives: luck.IntN(len(weapons))}}
}

// Counts are those so far. Frames is 0 until the bot is in the game.
func (b *Bot) Counts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counts
}

// Play joins the server at the other end of conn, and plays until ctx ends.
func (b *Bot) Play(ctx context.Context, conn net.Conn) error {
	buffer, due, heard := make([]byte, 2048), time.Now(), time.Now()
	for ctx.Err() == nil {
		_ = conn.SetReadDeadline(due) // the read reports a closed socket
		n, err := conn.Read(buffer)
		switch now := time.Now(); {
		case err == nil:
			if heard = now; !b.client.Accepted() {
				due = now
			}
			err = b.receive(buffer[:n], now)
		case now.Sub(heard) > patience:
			err = errors.New("the server is silent")
		case errors.Is(err, os.ErrDeadlineExceeded):
			_, err = conn.Write(b.client.Packet(b.mind.decide(now, b.client.Compensated)))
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
	if last := b.mind.seen; last != nil {
		frames := int((snapshot.Time - last.Time) / frame)
		b.mu.Lock()
		b.counts.Frames += frames
		b.counts.MissedFrames += max(frames-1, 0)
		b.mu.Unlock()
	}
	b.mind.see(snapshot, now)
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
		if b.counts.Ticks++; now.Sub(due) > lateBy {
			b.counts.LateTicks++
		}
	}
	return due
}
