package rig

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// delayQueue is one direction of a line. It delivers packets in order, each after the delay, and may lose some.
type delayQueue struct {
	ctx     context.Context
	waiting chan delivery

	mu    sync.Mutex
	delay time.Duration
	// extra, if set, gives each packet more delay.
	extra     func(arrived time.Time, random *rand.Rand) time.Duration
	loseOneIn int64
	random    *rand.Rand
	lastDue   time.Time
}

type delivery struct {
	due  time.Time
	send func(due time.Time)
}

// newDelayQueue works until ctx ends. The source decides which packets are lost.
func newDelayQueue(ctx context.Context, source rand.Source) *delayQueue {
	q := &delayQueue{ctx: ctx, waiting: make(chan delivery, 4096), random: rand.New(source)}
	go q.deliver()
	return q
}

func (q *delayQueue) lengthen(d time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.delay += d
}

func (q *delayQueue) vary(extra func(time.Time, *rand.Rand) time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.extra = extra
}

func (q *delayQueue) lose(oneIn int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.loseOneIn = int64(oneIn)
}

// add takes the time at which a packet arrived, and the function that sends it on.
func (q *delayQueue) add(arrived time.Time, send func(due time.Time)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.loseOneIn > 0 && q.random.Int64N(q.loseOneIn) == 0 {
		return
	}
	due := arrived.Add(q.delay)
	if q.extra != nil {
		due = due.Add(q.extra(arrived, q.random))
	}
	if due.After(q.lastDue) {
		q.lastDue = due
	}
	select {
	case q.waiting <- delivery{q.lastDue, send}:
	case <-q.ctx.Done():
	}
}

func (q *delayQueue) deliver() {
	for {
		select {
		case next := <-q.waiting:
			time.Sleep(time.Until(next.due))
			next.send(next.due)
		case <-q.ctx.Done():
			return
		}
	}
}
