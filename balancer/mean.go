package balancer

import (
	"math"
	"slices"
	"time"
)

const (
	// The long-run mean covers so many rounds.
	meanRounds = 90
	// In the recent mean, a round's weight falls to 1/e in so many. With more, a bad
	// minute of the slowest line goes unanswered. With fewer, the target is restless.
	recentMeanRounds = 12
	// Means are taken up once in so many rounds, by all players together, so that the delays rest in between.
	meanUpdateRounds = 7
	// A line has changed for good when so many rounds in a row are in the top or the bottom quarter of those before.
	changedMeanRounds = 10
)

// meanFilter follows a varying line. No single round trip stands for such a line, so it is levelled on its mean.
type meanFilter struct {
	rounds []micros // the mean of each, the oldest first
	// published is zero until the line is known to vary.
	published lineMean
}

// lineMean is the mean round trip of a varying line.
type lineMean struct {
	// longRun says where the line ranks among the others, give or take its standardError.
	longRun, standardError time.Duration
	// recent is what the player or the others are levelled on.
	recent time.Duration
}

// observeVariation keeps a player's means from their first unsteady round on, and no memory for a steady line.
func (b *Balancer) observeVariation(p *playerState, seen *observation) {
	if p.wire.lastSample == never {
		p.variation = variationDetector{}
	}
	hasSamples := len(seen.Samples) > 0 && !seen.stampedButNotHeld()
	usual := p.wire.base.middle()
	samples := withSkipped(seen.Samples, seen.Gap, usual)
	if hasSamples {
		p.variation.observe(samples)
	}
	if !p.variation.mayVary() {
		p.mean = nil
		return
	}

	if p.mean == nil {
		p.mean = new(meanFilter)
	}
	if hasSamples {
		p.mean.add(meanOfSamples(samples, usual))
	}
	if p.variation.varying && (p.mean.published == lineMean{} || b.rounds%meanUpdateRounds == 0) {
		p.mean.published = p.mean.compute()
	}
}

// meanOfSamples takes each sample for its middle. One that holds the usual round trip is taken for that,
// since a client in step with the server has the same error in every middle.
func meanOfSamples(samples []Sample, usual time.Duration) time.Duration {
	var sum time.Duration
	for _, s := range samples {
		stalled := s.Most-s.Least > longestAckWait
		if s.Least <= usual && usual <= s.Most && !stalled {
			sum += usual
		} else {
			sum += (s.Least + s.Most) / 2
		}
	}
	return sum / time.Duration(len(samples))
}

func (f *meanFilter) add(round time.Duration) {
	f.rounds = appendKeepingLast(f.rounds, toMicros(round), meanRounds)
	if f.hasChanged() {
		f.rounds = slices.Delete(f.rounds, 0, len(f.rounds)-changedMeanRounds)
	}
}

func (f *meanFilter) hasChanged() bool {
	if len(f.rounds) < 2*changedMeanRounds {
		return false
	}
	latest := lastOf(f.rounds, changedMeanRounds)
	earlier := slices.Clone(f.rounds[:len(f.rounds)-changedMeanRounds])
	slices.Sort(earlier)
	quarter := len(earlier) / 4
	return slices.Max(latest) < earlier[quarter] || slices.Min(latest) > earlier[len(earlier)-1-quarter]
}

// spikeLevel is far beyond what the line does as a rule. The few slowest rounds have no part in it.
func (f *meanFilter) spikeLevel() micros {
	const longestSpikeRounds = 3
	sorted := slices.Sorted(slices.Values(f.rounds))
	median := sorted[len(sorted)/2]
	slow := sorted[len(sorted)-1-min(longestSpikeRounds, len(sorted)/8)]
	return slow + 2*(slow-median)
}

// compute leaves spikes out.
func (f *meanFilter) compute() lineMean {
	spike := f.spikeLevel()
	decay := math.Exp(-1.0 / recentMeanRounds)
	var count, sum, squares, weights, weightedSum float64
	for _, round := range f.rounds {
		if round > spike {
			continue
		}
		rtt := float64(round.duration())
		count++
		sum += rtt
		squares += rtt * rtt
		weights = weights*decay + 1
		weightedSum = weightedSum*decay + rtt
	}

	mean := sum / count
	variance := max(0, squares/count-mean*mean)
	return lineMean{
		longRun:       time.Duration(mean),
		standardError: time.Duration(math.Sqrt(variance / count)),
		recent:        time.Duration(weightedSum / weights),
	}
}

func (m lineMean) estimate() estimate {
	recent := max(0, m.recent)
	return estimate{
		source:     Wire,
		base:       recent,
		low:        clamp(m.longRun-m.standardError, 0, recent),
		high:       recent,
		varying:    true,
		notApplied: m.recent < 0,
	}
}

// mayReach reports whether the line may be that slow in the long run. Its good seconds then earn it no delay.
func (m lineMean) mayReach(target time.Duration) bool { return m.longRun+m.standardError >= target }

// resembles reports whether chance can explain the difference between two lines.
func (m lineMean) resembles(other lineMean) bool {
	const standardErrors = 3.5
	chance := standardErrors * math.Hypot(float64(m.standardError), float64(other.standardError))
	return float64((m.longRun - other.longRun).Abs()) <= chance
}

// followSlowestMean lets the target follow the recent mean of a varying line that is clearly slower than every
// steady one. Lines that resemble it count as one with it, or the target would follow whichever is worse just now.
func followSlowestMean(candidates []candidate) {
	var (
		slowest       lineMean
		slowestSteady time.Duration
	)
	for _, c := range candidates {
		switch {
		case c.aboveMaxPing:
		case c.mean == nil:
			slowestSteady = max(slowestSteady, c.low)
		case c.mean.longRun > slowest.longRun:
			slowest = *c.mean
		}
	}
	if slowest.longRun-slowest.standardError <= slowestSteady {
		return
	}

	var (
		alike []int
		sum   time.Duration
	)
	for i, c := range candidates {
		if c.mean != nil && !c.aboveMaxPing && c.mean.resembles(slowest) {
			alike = append(alike, i)
			sum += c.mean.recent
		}
	}
	for _, i := range alike {
		c := &candidates[i]
		c.low = max(0, sum/time.Duration(len(alike)))
		c.high = max(c.high, c.low)
		c.player.estimate.high = c.high
	}
}
