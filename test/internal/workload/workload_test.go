package workload

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const draws = 20_000

func draw(m Model, seed uint64) (sizes, gaps []float64) {
	for message := range m.Messages(rand.NewPCG(seed, 0)) {
		sizes = append(sizes, float64(message.Size))
		gaps = append(gaps, message.Gap.Seconds()*1000)
		if len(sizes) == draws {
			break
		}
	}
	return sizes, gaps
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// weibull is a distribution's parameters, worked out from the paper's formulas.
type weibull struct{ scale, shape float64 }

// distance is the Kolmogorov-Smirnov statistic, for values that were rounded to multiples of step.
func (w weibull) distance(values []float64, step float64) (worst float64) {
	slices.Sort(values)
	for i, value := range values {
		if i+1 == len(values) || values[i+1] != value {
			below := 1 - math.Exp(-math.Pow((value+step/2)/w.scale, w.shape))
			worst = max(worst, math.Abs(below-float64(i+1)/draws))
		}
	}
	return worst
}

func TestMessagesFollowThePublishedDistributions(t *testing.T) {
	limit := 1.95 / math.Sqrt(draws) // the test's 0.1% level
	assumed := weibull{125, 1}
	for name, c := range map[string]struct {
		model     Model
		size, gap weibull
	}{
		"trading among 30":       {Trading(30), weibull{185.45, 1.0322}, weibull{327.26, 1.4480}},
		"trading among 121":      {Trading(121), weibull{305.10, 1.0691}, weibull{188.87, 1.5920}},
		"trading among 602":      {Trading(602), weibull{541.01, 1.2644}, weibull{118.73, 1.7756}},
		"2v2":                    {venues[0].model, weibull{219.30, 0.76}, assumed},
		"3v3":                    {venues[1].model, weibull{283.81, 0.76}, assumed},
		"5v5":                    {venues[2].model, weibull{412.84, 0.76}, assumed},
		"Alterac Valley":         {venues[3].model, weibull{854.14, 0.87}, assumed},
		"Arathi Basin":           {venues[4].model, weibull{485.12, 0.87}, assumed},
		"Warsong Gulch":          {venues[5].model, weibull{457.14, 0.87}, assumed},
		"Eye of the Storm":       {venues[6].model, weibull{564.45, 0.87}, assumed},
		"Strand of the Ancients": {venues[7].model, weibull{631.38, 0.87}, assumed},
	} {
		t.Run(name, func(t *testing.T) {
			sizes, gaps := draw(c.model, 1)
			size := c.size.distance(sizes, 1)
			gap := c.gap.distance(gaps, 0)
			if max(size, gap) > limit {
				t.Errorf("sizes are off by %.4f and gaps by %.4f, over %.4f", size, gap, limit)
			}
			larger := weibull{1.1 * c.size.scale, c.size.shape}
			if larger.distance(sizes, 1) <= limit {
				t.Error("sizes a tenth larger would pass too")
			}
		})
	}
}

// The paper's divisors are there to give the distributions these means, which shows that its product is a sum.
func TestAPvPMessageGrowsBy38BytesAPlayer(t *testing.T) {
	for players, want := range map[float64]float64{4: 258.33, 10: 486.33, 20: 866.33} {
		for _, m := range []Model{arena(players), battleground(players)} {
			if got := m.size.Mean(); math.Abs(got/want-1) > 0.002 {
				t.Errorf("among %g: the mean is %.2f, want %.2f", players, got, want)
			}
		}
	}
}

func TestVenuesAreDrawnByTheirPopularity(t *testing.T) {
	counts := map[Model]float64{}
	source := rand.NewPCG(1, 0)
	for range draws {
		counts[PvP(source)]++
	}
	for i, percent := range []float64{45.05, 45.16, 9.79, 32.89, 24.56, 32.50, 7.96, 2.08} {
		want := draws * percent / 100 / 2 // arenas and battlegrounds are equally likely
		if got := counts[venues[i].model]; math.Abs(got-want) > 3*math.Sqrt(want) {
			t.Errorf("venue %d was drawn %g times, want about %.0f", i, got, want)
		}
	}
}

func TestQuestingHasThePublishedRates(t *testing.T) {
	for want, m := range map[float64]Model{18: Questing(), 2.2: Client()} {
		sizes, gaps := draw(m, 1)
		if got := 8 * (sum(sizes) + Header*draws) / sum(gaps); math.Abs(got/want-1) > 0.025 {
			t.Errorf("got %.2f kbit/s, want %g", got, want)
		}
	}
}

func TestTheSeedDecidesTheMessages(t *testing.T) {
	run := func(seed uint64) []float64 {
		sizes, gaps := draw(Trading(100), seed)
		return append(sizes, gaps...)
	}
	if !slices.Equal(run(1), run(1)) || slices.Equal(run(1), run(2)) {
		t.Error("want the same messages from one seed, and others from another")
	}
}

func TestAMessageArrivesWithItsLastByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		start := time.Now()
		messages := []Message{{10 * ms, 100}, {5 * ms, 1}, {5 * ms, 20_000}, {0, 7}, {time.Hour, 1}}
		ctx, cancel := context.WithCancel(t.Context())
		reader, writer := io.Pipe()
		playback := Play(ctx, slices.Values(messages), io.Discard, reader)
		for _, piece := range []int{99, 2, 20_003} {
			time.Sleep(50 * ms)
			_, _ = writer.Write(make([]byte, piece))
		}
		cancel()
		time.Sleep(2 * time.Hour)

		at := func(n time.Duration) time.Time { return start.Add(n * ms) }
		want := []Delivery{{100, at(10), at(100)}, {1, at(15), at(100)}, {20_000, at(20), at(150)}, {Size: 7, Sent: at(20)}}
		if got, err := playback.Deliveries(); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v and the error %v, want %v", got, err, want)
		}
		writer.Close()
		synctest.Wait()
		if _, err := playback.Deliveries(); err == nil {
			t.Error("a closed connection is not reported")
		}
	})
}
