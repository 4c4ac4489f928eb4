package agent

import "evenping/internal/view/events"

// Subscribe starts a reader's queue of events.
func (a *agent) Subscribe() (*events.Subscription, error) {
	return a.events.Subscribe(a.Status())
}
