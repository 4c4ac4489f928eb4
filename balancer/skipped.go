package balancer

import (
	"slices"
	"time"
)

// withSkipped adds a sample for each packet that was acknowledged only along with a later one. A line that
// stalls delivers its slowest packets in a bunch, so without those it would seem faster than it is.
func withSkipped(samples []Sample, gap, usual time.Duration) []Sample {
	if gap <= 0 || all(samples, func(s Sample) bool { return s.Skipped == 0 }) {
		return samples
	}
	every := slices.Clone(samples)
	for _, s := range samples {
		// One packet that is missing before a punctual one was more likely lost than late.
		punctual := s.bounds().distance(exactly(usual)) <= tolerance
		if s.Skipped == 1 && punctual && s.Least+gap > usual {
			continue
		}
		for range s.Skipped {
			s.Least += gap
			s.Most += gap
			every = append(every, s)
		}
	}
	return every
}
