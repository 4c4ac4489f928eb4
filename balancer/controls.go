package balancer

import (
	"errors"
	"fmt"
	"time"
)

// Controls are what a referee has set.
type Controls struct {
	Paused bool
	// Lock is the frozen target, or 0. Under Teams, TeamLocks has each team's.
	Lock      time.Duration
	TeamLocks map[string]time.Duration
}

// Controls returns those in force.
func (b *Balancer) Controls() Controls { return b.controls }

// Restore puts saved controls back. It leaves out a lock that the settings no longer allow, and says so.
func (b *Balancer) Restore(c Controls) error {
	b.controls = Controls{Paused: c.Paused}
	for _, target := range c.TeamLocks {
		if err := b.checkTarget(target); err != nil {
			return err
		}
	}
	if err := b.checkTarget(c.Lock); err != nil {
		return err
	}
	b.controls = c
	return nil
}

// Pause withdraws the delays, or with false brings them back. Measuring goes on.
func (b *Balancer) Pause(paused bool) { b.controls.Paused = paused }

// CheckLock returns the error that Lock would.
func (b *Balancer) CheckLock(target time.Duration) error {
	if target == 0 && b.controls.Lock == 0 && b.targets.match == 0 {
		return errors.New("there is no target to lock yet: name one")
	}
	return b.checkTarget(target)
}

func (b *Balancer) checkTarget(target time.Duration) error {
	if target < 0 || target > b.settings.MaxPing {
		return fmt.Errorf("a target of %s is above max_ping, which is %s", target, b.settings.MaxPing)
	}
	return nil
}

// Lock freezes the target at the given value, or with 0 where it is.
// Each player's delay still follows their own line.
func (b *Balancer) Lock(target time.Duration) error {
	if err := b.CheckLock(target); err != nil {
		return err
	}
	if target != 0 {
		b.lockAt(targets{match: target})
	} else if b.controls.Lock == 0 {
		b.lockAt(b.targets)
	}
	return nil
}

// Unlock lets the policy choose the target again.
func (b *Balancer) Unlock() { b.lockAt(targets{}) }

func (b *Balancer) lockAt(t targets) {
	b.controls.Lock = t.match
	b.controls.TeamLocks = t.teams
}
