package roster

import (
	"fmt"
	"time"

	"evenping/balancer"
)

// A player is told of a delay that has changed by worthTelling, has been
// steady for steadyFor, and comes quietFor after the last message. Urgent news waits for neither.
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
	decision  balancer.Decision
	reachable bool
	// The delay has stayed near steady since steadySince.
	steady      time.Duration
	steadySince time.Time
	// wasDelayed says that the player had a delay before a referee removed it, and has not been told yet.
	wasDelayed bool

	// told is the last message that was sent. triedAt is the time of the last try, and failed its outcome.
	told    message
	triedAt time.Time
	failed  bool
}

type message struct {
	to     ID
	text   string
	urgent bool
	// What the text says: the delay, that the player is above the target, or that a referee has removed the delay.
	added          time.Duration
	above, removed bool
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
		r.observe(d)
		recipients[id] = r
	}
	a.recipients = recipients
}

func (r *recipient) observe(d Delay) {
	r.decision = d.Decision
	r.reachable = canBeTold(d)
	if r.steadySince.IsZero() || (d.Added-r.steady).Abs() >= worthTelling || !r.reachable {
		r.steady = d.Added
		r.steadySince = time.Now()
	}
	if !r.removedByReferee() {
		r.wasDelayed = r.added() > 0
	}
}

// canBeTold is false while a message would be missed, or might not be true.
func canBeTold(d Delay) bool {
	loading := !d.Player.HasPing
	inherited := d.Reason == balancer.Measuring && d.Added > 0
	return !loading && !inherited && !d.Player.Guessed && !d.InDoubt && d.Reason != balancer.NotApplied
}

// next returns an urgent message, or that for the player who has waited longest, if one is due.
func (a *announcer) next() (m message, due bool) {
	oldest := time.Now().Add(-steadyFor)
	for id, r := range a.recipients {
		quiet := time.Since(r.triedAt) >= quietFor
		if r.hasUrgentNews() && (quiet || !r.failed) {
			return r.message(id), true
		}
		if r.hasNews() && quiet && !r.steadySince.After(oldest) {
			m = r.message(id)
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
	r.failed = err != nil
	if r.failed {
		return
	}
	r.told = m
	if m.removed {
		r.wasDelayed = false
		r.triedAt = time.Time{} // the delay's return is news, however soon it comes
	}
}

func (r *recipient) removedByReferee() bool {
	return r.decision.Reason == balancer.Paused || r.decision.Reason == balancer.Exempt
}

// added leaves out a delay that is on its way to 0, and the slowest player's, which is only ever a short probe.
func (r *recipient) added() time.Duration {
	if r.decision.Reason == balancer.Slowest || r.decision.Excess > 0 || r.removedByReferee() {
		return 0
	}
	return r.decision.Added
}

// hasUrgentNews reports whether a referee has just removed the delay, or the player has just gone above the target.
func (r *recipient) hasUrgentNews() bool {
	removed := r.removedByReferee() && r.wasDelayed
	wentAbove := r.decision.Excess > 0 && !r.told.above
	return r.reachable && (removed || wentAbove)
}

// hasNews reports whether the delay has begun, ended or changed much since the last message,
// or the player is no longer above the target.
func (r *recipient) hasNews() bool {
	added := r.added()
	delayChanged := (added-r.told.added).Abs() >= worthTelling || (added == 0) != (r.told.added == 0)
	cameBack := r.told.above && r.decision.Excess == 0 && r.decision.Reason == balancer.Slowest
	return delayChanged || cameBack
}

func (r *recipient) message(to ID) message {
	return message{
		to:      to,
		text:    "evenping: " + r.explain(),
		urgent:  r.hasUrgentNews(),
		added:   r.added(),
		above:   r.decision.Excess > 0,
		removed: r.removedByReferee(),
	}
}

func (r *recipient) explain() string {
	d := r.decision
	added := d.Added.Round(time.Millisecond).Milliseconds()
	target := d.Target.Round(time.Millisecond).Milliseconds()
	switch {
	case d.Reason == balancer.Paused:
		return "delays are switched off, so none is added to your ping"
	case d.Reason == balancer.Exempt:
		return "you are exempt, so no delay is added to your ping"
	case d.Excess > 0:
		base := d.Base.Round(time.Millisecond).Milliseconds()
		return fmt.Sprintf("your own ping of %d ms is above the target of %d ms, so the match is not even", base, target)
	case r.told.above && d.Reason == balancer.Slowest:
		return "your ping is no longer above the target"
	case r.added() == 0:
		return "no delay is added to your ping any more"
	case d.Reason == balancer.Equalized:
		return fmt.Sprintf("%d ms added to your ping, to even the match at %d ms", added, target)
	}
	return fmt.Sprintf("%d ms added to your ping, to bring you nearer the match's %d ms", added, target)
}
