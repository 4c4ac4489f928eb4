package transport

import (
	"slices"
	"time"
)

// A round has at most so many samples of a client: more than the kernel copies packets.
const mostSamples = 512

// exchange is what has passed between the server and one address.
type exchange struct {
	conversation
	began time.Time

	// matchers has one for each reader, and only the proven one while there is one.
	matchers []*matcher
	proven   *matcher
	samples  []Sample

	// These stay true. A player's packets may stop fitting for a time, as in a download.
	everProven, everLasted bool
}

// add takes in a packet. The readers are those to try while none is proven.
func (e *exchange) add(p Packet, readers []*reader) {
	e.conversation.add(p)
	e.everLasted = e.everLasted || e.looksLikePlay()

	if e.matchers == nil {
		for _, r := range readers {
			e.matchers = append(e.matchers, &matcher{reader: r})
		}
	}
	if p.FromClient {
		e.receive(p)
		return
	}
	for _, m := range e.matchers {
		m.noteSent(p)
	}
}

func (e *exchange) receive(p Packet) {
	for _, m := range e.matchers {
		sample, ok := m.noteReceived(p)
		if ok && m == e.proven && len(e.samples) < mostSamples {
			e.samples = append(e.samples, sample)
		}
	}

	best := slices.MaxFunc(e.matchers, func(a, b *matcher) int { return a.score - b.score })
	switch {
	case e.proven == nil && best.score >= provenScore:
		e.proven = best
		e.everProven = true
		e.matchers = []*matcher{best}
	case e.proven != nil && best.score == 0:
		e.proven = nil
		e.matchers = nil
	}
}

// promise ranks an exchange that is no player's yet. A forged sender cannot acknowledge what it does not see.
func (e *exchange) promise() int {
	promise := e.twoWaySeconds
	for _, m := range e.matchers {
		promise = max(promise, m.score*lastingSeconds)
	}
	return promise
}
