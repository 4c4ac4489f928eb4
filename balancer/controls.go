package balancer

import (
	"errors"
	"fmt"
	"maps"
	"math"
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

// Restore puts saved controls back. A lock that was made under Teams holds under any other policy too,
// with its Lock as everyone's target. If the settings do not allow a lock's target, Restore leaves the
// match unlocked and returns why.
func (b *Balancer) Restore(c Controls) error {
	b.controls = Controls{Paused: c.Paused}
	locked := targets{match: c.Lock}
	if c.Lock != 0 && b.settings.Policy == Teams {
		locked.teams = c.TeamLocks
	}

	if err := b.checkTarget(locked.match); err != nil {
		return err
	}
	for _, target := range locked.teams {
		if err := b.checkTarget(target); err != nil {
			return err
		}
	}
	b.lockAt(locked)
	return nil
}

// Pause withdraws the delays, or with false brings them back. Measuring goes on.
func (b *Balancer) Pause(paused bool) { b.controls.Paused = paused }

// CheckLock returns the error that Lock would.
func (b *Balancer) CheckLock(target time.Duration) error {
	if target == 0 && b.controls.Lock == 0 {
		_, err := b.PolicyTarget()
		return err
	}
	return b.checkTarget(target)
}

// PolicyTarget returns the target that the match would have without a lock, or why that is not fit to be locked.
func (b *Balancer) PolicyTarget() (time.Duration, error) {
	switch {
	case b.chooser.choice.targets.match == 0:
		return 0, errors.New("there is no target to lock yet: name one")
	case b.chooser.choice.restsOnSpectator:
		return 0, fmt.Errorf("the target still counts a player who has just become a spectator: "+
			"try again in %s, or name a target", spectatorGrace)
	}
	return b.chooser.choice.lasting.match, nil
}

func (b *Balancer) checkTarget(target time.Duration) error {
	switch {
	case target < 0:
		return errors.New("a target cannot be negative")
	case target <= b.settings.MaxPing:
		return nil
	case target == math.MaxInt64: // it stands for any figure that a time.Duration cannot hold
		return fmt.Errorf("the target is far above max_ping, which is %s", b.settings.MaxPing)
	}
	return fmt.Errorf("a target of %s is above max_ping, which is %s", target, b.settings.MaxPing)
}

// Lock freezes the target at the given value, or with 0 where it is: a target that is locked already stays.
// Each player's delay still follows their own line.
func (b *Balancer) Lock(target time.Duration) error {
	if err := b.CheckLock(target); err != nil {
		return err
	}
	if target != 0 {
		b.lockAt(targets{match: target})
	} else if b.controls.Lock == 0 {
		b.lockAt(b.chooser.choice.lasting)
	}
	return nil
}

// Unlock lets the policy choose the target again.
func (b *Balancer) Unlock() { b.lockAt(targets{}) }

// lockedTargets covers teams that the lock does not know, since teams can change with the map or the game mode.
// Such a team gets the match's target, and so does everyone once nobody has a team.
func (c Controls) lockedTargets(candidates []candidate) targets {
	locked := targets{match: c.Lock}
	nobodyHasATeam := all(candidates, func(c candidate) bool { return c.team == "" })
	if len(c.TeamLocks) == 0 || nobodyHasATeam {
		return locked
	}
	locked.teams = maps.Clone(c.TeamLocks)
	for _, player := range candidates {
		if _, known := locked.teams[player.team]; !known && player.team != "" {
			locked.teams[player.team] = c.Lock
		}
	}
	return locked
}

func (b *Balancer) lockAt(t targets) {
	b.controls.Lock = t.match
	b.controls.TeamLocks = t.teams
}
