package roster

import (
	"fmt"
	"time"

	"evenping/balancer"
)

// A player is told of a delay that has changed by worthTelling, has been
// steady for steadyFor, and comes quietFor after the last message.
const (
	worthTelling = 10 * time.Millisecond
	steadyFor    = 5 * time.Second
	quietFor     = 30 * time.Second
)

// announcer decides what players are told. A message names a slot, never a player.
type announcer struct {
	recipients map[ID]*recipient
}

type recipient struct {
	decision balancer.Decision
	// The delay has stayed near steady since steadySince.
	steady      time.Duration
	steadySince time.Time
	// told is the delay in the last message that was sent, and triedAt the time of the last try.
	told    time.Duration
	triedAt time.Time
}

type message struct {
	to    ID
	added time.Duration
	text  string
}

// observe takes in a cycle's delays, and forgets the players who have left.
func (a *announcer) observe(delays []Delay) {
	recipients := make(map[ID]*recipient, len(delays))
	for _, d := range delays {
		id := d.Player.ID()
		r := a.recipients[id]
		if r == nil {
			r = new(recipient)
		}
		if r.steadySince.IsZero() || (d.Added-r.steady).Abs() >= worthTelling || !canBeTold(d) {
			r.steady = d.Added
			r.steadySince = time.Now()
		}
		r.decision = d.Decision
		recipients[id] = r
	}
	a.recipients = recipients
}

// canBeTold is false while a message would be missed, or might not be true.
func canBeTold(d Delay) bool {
	loading := !d.Player.HasPing
	inherited := d.Reason == balancer.Measuring && d.Added > 0
	return !loading && !inherited && !d.Player.Guessed && !d.InDoubt && d.Reason != balancer.NotApplied
}

// next returns the message for the player who has waited longest, if one is due.
func (a *announcer) next() (m message, due bool) {
	oldest := time.Now().Add(-steadyFor)
	for id, r := range a.recipients {
		if r.hasNews() && time.Since(r.triedAt) >= quietFor && !r.steadySince.After(oldest) {
			m = message{to: id, added: r.added(), text: explain(r.decision)}
			due = true
			oldest = r.steadySince
		}
	}
	return m, due
}

func (a *announcer) sent(m message, err error) {
	r := a.recipients[m.to]
	if r == nil {
		return
	}
	r.triedAt = time.Now()
	if err == nil {
		r.told = m.added
	}
}

// added leaves out the slowest player's delay, which is only ever a short probe.
func (r *recipient) added() time.Duration {
	if r.decision.Reason == balancer.Slowest {
		return 0
	}
	return r.decision.Added
}

// hasNews reports whether the delay has begun, ended or changed much since the last message.
func (r *recipient) hasNews() bool {
	added := r.added()
	return (added-r.told).Abs() >= worthTelling || (added == 0) != (r.told == 0)
}

func explain(d balancer.Decision) string {
	added := d.Added.Round(time.Millisecond).Milliseconds()
	target := d.Target.Round(time.Millisecond).Milliseconds()
	switch {
	case d.Reason == balancer.Paused:
		return "evenping: paused, so no delay is added to your ping"
	case d.Added == 0 || d.Reason == balancer.Slowest:
		return "evenping: no delay is added to your ping any more"
	case d.Reason == balancer.Equalized:
		return fmt.Sprintf("evenping: %d ms added to your ping, to even the match at %d ms", added, target)
	}
	return fmt.Sprintf("evenping: %d ms added to your ping, to bring you nearer the match's %d ms", added, target)
}
