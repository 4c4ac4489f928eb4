package balancer

import (
	"math"
	"slices"
	"time"
)

const (
	// A round is unsteady if its samples lie further than this from the base, on average.
	varyingScatter = 2 * time.Millisecond
	// The long-run mean covers so many rounds.
	longRunRounds = 90
	// The recent mean covers so many. With more, a bad minute of the slowest line
	// goes unanswered. With fewer, the target is restless.
	recentRounds = 8
	// Means are taken up once in so many rounds, by all players together, so that the delays rest in between.
	meanUpdateRounds = 7
	// A line counts as unsteady for so long after it last was. Poor Wi-Fi is calm for a minute or two at a time.
	unsteadyFor = 4 * time.Minute
)

// meanFilter follows a line's mean. No single round trip stands for a varying line, so it is levelled on that.
type meanFilter struct {
	varying bool
	rounds  uint8 // since the line last changed by much
	// The means and the variance are in nanoseconds.
	longRun, recent sampleMean
	variance        float64
	// changedAt has the times of the base's last two changes, the older first.
	changedAt [2]timestamp
	// unsteadyAt is when nearly half of the latest rounds were last unsteady, or a search last showed jitter.
	unsteadyAt timestamp
	published  lineMean
}

// sampleMean is a moving average in which every sample counts alike. A line that gets faster delivers
// its slow packets in one crowded round, so a mean of the rounds would depend on when in a round it changes.
type sampleMean struct {
	value, samplesPerRound float64
}

// add takes in the mean of a round's samples as one of so many rounds, and returns its share of the result.
func (m *sampleMean) add(round float64, samples int, rounds uint8) (share float64) {
	m.samplesPerRound += (float64(samples) - m.samplesPerRound) / float64(rounds)
	share = float64(samples) / (m.samplesPerRound * float64(rounds))
	m.value += (round - m.value) * share
	return share
}

// lineMean is the mean round trip of a varying line.
type lineMean struct {
	// longRun says where the line ranks among the others, give or take its standardError.
	longRun, standardError time.Duration
	// recent is what the player or the others are levelled on.
	recent time.Duration
}

// scatterOf is how far the samples lie from the base, on average.
func scatterOf(samples []Sample, base Range) time.Duration {
	var sum time.Duration
	for i := range samples {
		sum += samples[i].bounds().distance(base)
	}
	return sum / time.Duration(len(samples))
}

// scatter is the usual one.
func (h history) scatter() time.Duration {
	return median(h, func(r reading) time.Duration { return r.scatter.duration() })
}

// reach is how far above the base the line goes as a rule. About a tenth of a real line's samples lie beyond it.
func (h history) reach() time.Duration { return 2*h.scatter() + h.wander() }

// countedReach is how far above the usual round trip a sample counts. Where whole rounds differ by much
// as a rule, a slow one is no spike, and cutting it would leave the other players short.
func (h history) countedReach() time.Duration {
	const wanderOfPoorWiFi = 10 * time.Millisecond
	return max(h.reach(), 16*(h.wander()-wanderOfPoorWiFi))
}

// isSpike reports whether the newest round lay far beyond what the line does as a rule.
func (h history) isSpike() bool {
	scatter := h.newest().scatter.duration()
	return scatter > smallChange && scatter > 6*h.reach()+smallChange // the first test mostly spares the sorts
}

// noteScatter decides whether the line varies, with hysteresis.
// Neither a spike nor a single change makes most rounds unsteady.
func (f *meanFilter) noteScatter(h history) {
	var unsteady int
	for _, r := range h {
		if r.scatter.duration() > varyingScatter {
			unsteady++
		}
	}
	f.varying = !h.isYoung() && (2*unsteady > len(h) || f.varying && unsteady > 1)
	mayBeAChange := !f.varying && h.newest().scatter.duration() > varyingScatter
	if !h.isYoung() && unsteady > newestReadings && !mayBeAChange {
		f.unsteadyAt = h.newest().at
	}
}

// addSamples takes in those of the newest reading. Publish says that it is time to take up the means.
func (t *tracker) addSamples(samples []Sample, publish bool) {
	f := &t.mean
	wasVarying := f.varying
	f.noteScatter(t.history)

	usual := t.point()
	if t.profile.upperBounds {
		samples = noFasterThan(samples, usual)
	}
	if f.varying && t.profile.upperBounds {
		usual = time.Duration(f.recent.value) // a floor is far from usual on such a line
	}
	inStep := needsSteps(t)
	followsSteps := inStep && !f.varying
	span := uint8(recentRounds)
	if followsSteps {
		span /= 2 // steps are slow as it is
	}
	if f.rounds == 0 || !t.history.isSpike() {
		f.add(meanOfSamples(samples, usual, t.history, inStep), len(samples), span)
	}
	switch {
	case followsSteps: // if each step moved the delays, no other player could be searched
		publish = (time.Duration(f.recent.value) - f.published.recent).Abs() > baseStep
	case !wasVarying:
		publish = true
	}
	if publish || f.published == (lineMean{}) {
		f.published = lineMean{
			longRun:       time.Duration(f.longRun.value),
			standardError: time.Duration(math.Sqrt(f.variance / float64(f.rounds))),
			recent:        time.Duration(f.recent.value),
		}
	}
}

// noFasterThan raises the samples' lower bounds to the line's floor. After a silence, as at a connection's start,
// such a bound lies seconds below zero.
func noFasterThan(samples []Sample, floor time.Duration) []Sample {
	raised := slices.Clone(samples)
	for i, s := range raised {
		raised[i].Least = max(s.Least, min(floor, s.Most))
	}
	return raised
}

// meanOfSamples takes each sample for its middle, but for no more than the counted reach. A client in step has the same
// error in every middle. So its samples, and any that hold the usual round trip, count for their point nearest to that.
// Such a client also hides how late a packet is within a frame, and the line's scatter stands in for that.
func meanOfSamples(samples []Sample, usual time.Duration, h history, inStep bool) time.Duration {
	const unknown = -1
	reach := time.Duration(unknown) // finding it takes sorts, and a steady line has no need of it
	var tail time.Duration
	if inStep {
		tail = h.scatter() * 2 / 3
	}
	var sum time.Duration
	for i := range samples {
		bounds := samples[i].bounds()
		likely := bounds.middle()
		stalled := bounds.width() > longestFrame
		if !stalled && (inStep || bounds.contains(exactly(usual))) {
			likely = min(max(usual, bounds.Low)+tail, bounds.High)
		}
		above := likely - usual
		if above > 0 && reach == unknown {
			reach = h.countedReach()
		}
		sum += min(above, max(0, reach))
	}
	return usual + sum/time.Duration(len(samples))
}

// add takes in a round's mean. The recent mean covers span rounds.
func (f *meanFilter) add(round time.Duration, samples int, span uint8) {
	f.rounds = min(f.rounds+1, longRunRounds)
	deviation := float64(round) - f.longRun.value
	share := f.longRun.add(float64(round), samples, f.rounds)
	f.variance += (deviation*(float64(round)-f.longRun.value) - f.variance) * share
	f.recent.add(float64(round), samples, min(f.rounds, span))
}

// noteChange starts the means again, unless the base has only gone from one of its usual values to another.
func (f *meanFilter) noteChange(from, to time.Duration, now timestamp) {
	f.changedAt = [2]timestamp{f.changedAt[1], now}
	if (to - from).Abs() <= 2*tolerance {
		return
	}
	f.changedAt[0] = never
	f.rounds = min(f.rounds, historyLength/2)
	f.longRun.value = float64(to)
	f.recent.value = float64(to)
	f.published = lineMean{}
}

// wanders reports whether the line's mean says more about its next minutes than its base does.
func (f *meanFilter) wanders(now timestamp) bool {
	changesOften := now.since(f.changedAt[0]) < longRunRounds*time.Second
	return f.varying || f.rounds > 0 && (changesOften || f.isUnsteady(now))
}

func (f *meanFilter) isUnsteady(now timestamp) bool {
	return f.unsteadyAt != never && now.since(f.unsteadyAt) < unsteadyFor
}

func (m lineMean) estimate(source Source) estimate {
	recent := max(0, m.recent)
	return estimate{
		source:  source,
		base:    recent,
		low:     clamp(m.longRun-m.standardError, 0, recent),
		high:    recent,
		varying: true,
	}
}

// mayReach reports whether the line may be that slow in the long run. Its good seconds then earn it no delay.
func (m lineMean) mayReach(target time.Duration) bool { return m.longRun+m.standardError >= target }

// resembles reports whether chance can explain the difference between two lines.
func (m lineMean) resembles(other lineMean) bool {
	const standardErrors = 4 // a slow second that falls into two rounds makes them look up to a fifth too small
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

// meanForLock is on the high side: a line that falls short of a lock can be delayed, and one above it cannot be helped.
// But steps can take half a minute to bring a wrong base down, and the long-run mean has all of that time in it.
func (t *tracker) meanForLock() time.Duration {
	m := t.mean.published
	mean := m.longRun + 3*m.standardError
	if needsSteps(t) {
		mean = min(mean, m.recent+baseStep)
	}
	return max(0, mean)
}
