package balancer

import (
	"slices"
	"time"
)

// withSkipped adds a sample for each packet that was acknowledged only along with a later one. A line that
// stalls delivers its slowest packets in a bunch, so without those it would seem faster than it is.
func withSkipped(samples []Sample, gap, usual time.Duration) []Sample {
	if gap <= 0 || all(samples, skipsNone) || isSlowerThanServer(samples) {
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

// withNextPacketsBound narrows the samples of a client that is slower than the server.
// It names the newest packet that it has, so the one after that had not arrived.
func withNextPacketsBound(samples []Sample, gap time.Duration) []Sample {
	if gap <= 0 || !isSlowerThanServer(samples) {
		return samples
	}
	narrowed := slices.Clone(samples)
	for i := range narrowed {
		narrowed[i].Least = max(narrowed[i].Least, narrowed[i].Most-gap)
	}
	return narrowed
}

func skipsNone(s Sample) bool { return s.Skipped == 0 }

func isSlowerThanServer(samples []Sample) bool { return !slices.ContainsFunc(samples, skipsNone) }
