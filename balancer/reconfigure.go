package balancer

// Reconfigure changes the choices and limits, and keeps all measurements. The settings that
// describe the source and the game must be as before. The error is that of Restore.
func (b *Balancer) Reconfigure(settings Settings) error {
	newMaxPing := settings.MaxPing != b.settings.MaxPing
	b.settings = settings
	b.chooser.choice = policyChoice{} // so that no lock takes a target from the old settings
	for _, p := range b.players {
		p.added = min(p.added, settings.MaxAdded)
		p.goal = min(p.goal, settings.MaxAdded)
		p.graceLeft = min(p.graceLeft, settings.JoinGrace)
		if newMaxPing {
			p.aboveMaxPingAt = never
		}
	}
	return b.Restore(b.controls)
}
