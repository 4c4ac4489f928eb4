// Package events passes what happens in the agent to the programs that follow it.
package events

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"evenping/api"
)

// Together these bound the memory that stalled readers can hold.
const (
	maxSubscriptions = 32
	maxWaiting       = 2048
)

// Hub gives each event to every subscription. Its zero value is ready for use.
type Hub struct {
	mu            sync.Mutex
	subscriptions []*Subscription
	// known is what the subscribers have been told. It is nil while there are none.
	known snapshot
}

// Subscription is one reader's queue.
type Subscription struct {
	hub  *Hub
	wake chan struct{}
	// waiting is guarded by the hub's lock.
	waiting []api.Event
}

// Subscribe starts a queue. The status must be current: a first subscriber is told of the changes from it.
func (h *Hub) Subscribe(status api.Status) (*Subscription, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.subscriptions) == maxSubscriptions {
		return nil, fmt.Errorf("%d programs follow the events already, which is the limit", maxSubscriptions)
	}
	if h.known == nil {
		h.known = snapshot{}
		h.known.update(status)
	}
	s := &Subscription{hub: h, wake: make(chan struct{}, 1)}
	h.subscriptions = append(h.subscriptions, s)
	return s, nil
}

// Publish never waits for a reader, and may be called with any lock held. An event without a time happens now.
func (h *Hub) Publish(event api.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.publish(event)
}

// PublishChanges publishes the joins, leaves and target changes since its last call.
// It asks for the status only if somebody has subscribed.
func (h *Hub) PublishChanges(status func() api.Status) {
	if !h.hasSubscribers() {
		return
	}
	current := status() // takes the agent's locks, so not under ours

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.known == nil {
		return
	}
	for _, event := range h.known.update(current) {
		h.publish(event)
	}
}

func (h *Hub) hasSubscribers() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.subscriptions) > 0
}

func (h *Hub) publish(event api.Event) {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	for _, s := range h.subscriptions {
		s.add(event)
	}
}

// add ends a full queue with one event that counts all those without room.
func (s *Subscription) add(event api.Event) {
	if len(s.waiting) < maxWaiting {
		s.waiting = append(s.waiting, event)
		select {
		case s.wake <- struct{}{}:
		default:
		}
		return
	}
	if len(s.waiting) == maxWaiting {
		s.waiting = append(s.waiting, api.Event{
			Time: event.Time, Kind: api.EventMissed, Text: "events were missed, because they were not read in time",
		})
	}
	s.waiting[maxWaiting].Missed++
}

// Wait returns the events that have come since its last call, once there are any. It fails only when ctx ends.
func (s *Subscription) Wait(ctx context.Context) ([]api.Event, error) {
	for {
		if events := s.take(); len(events) > 0 {
			return events, nil
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Subscription) take() []api.Event {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	events := s.waiting
	s.waiting = nil
	return events
}

// Close makes room for another subscription.
func (s *Subscription) Close() {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscriptions = slices.DeleteFunc(h.subscriptions, func(other *Subscription) bool { return other == s })
	if len(h.subscriptions) == 0 {
		h.known = nil
	}
}
