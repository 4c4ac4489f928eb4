package balancer

import "cmp"

// admitDoubt keeps Equalized and Slowest for players who are known to be within the tolerance.
func (a *assigner) admitDoubt(p *playerState, d *Decision) Reason {
	if d.Reason != Equalized && d.Reason != Slowest {
		return d.Reason
	}
	reason := d.Reason
	if (d.Added-p.goal).Abs() > tolerance || p.guard.isRising(a.now) {
		reason = Ramping
	}
	return cmp.Or(p.doubt(), a.targetDoubt, reason)
}

// doubtAboutTarget is that of a player who may be slower than the target, and would then raise it.
func (a *assigner) doubtAboutTarget(present []*playerState, decisions []Decision) (doubt Reason) {
	if a.targetIsSet() {
		return ""
	}
	for i, p := range present {
		hasASay := p.countsTowardsTarget() && !p.aboveMaxPing() && !p.isNewcomer()
		if hasASay && p.estimate.high > decisions[i].Target+tolerance && doubt != Measuring {
			doubt = cmp.Or(p.doubt(), doubt)
		}
	}
	return doubt
}

// doubt is empty for a player whose base is known well enough.
func (p *playerState) doubt() Reason {
	switch {
	case p.isBeingNarrowed():
		return Measuring
	case p.estimate.uncertainty > tolerance:
		return Uncertain
	}
	return ""
}

func (p *playerState) isBeingNarrowed() bool {
	return p.estimate.uncertainty > tolerance && p.estimate.narrowing
}
