package balancer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// trace is what a line adds to the round trip, with a value for each step. It starts again at its end.
type trace struct {
	step   time.Duration
	values []time.Duration
}

func (t *trace) at(now time.Duration) time.Duration {
	if t == nil {
		return 0
	}
	return t.values[int(max(0, now)/t.step)%len(t.values)]
}

// line makes a trace.
type line func(*rand.Rand) *trace

// generate takes values in milliseconds.
func generate(step time.Duration, value func(now time.Duration) float64) *trace {
	length := min(10*time.Minute, 30_011*step)
	t := &trace{step: step}
	for now := time.Duration(0); now < length; now += step {
		t.values = append(t.values, time.Duration(max(0, value(now))*float64(ms)))
	}
	return t
}

// redrawn has a round trip from an exponential distribution, which is drawn again at each step.
func redrawn(mean, step time.Duration) line {
	return func(rng *rand.Rand) *trace {
		return generate(step, func(time.Duration) float64 { return rng.ExpFloat64() * float64(mean/ms) })
	}
}

// correlated returns normal noise, each value of which keeps a share of the one before.
func correlated(rng *rand.Rand, deviation, share float64) func() float64 {
	var value float64
	return func() float64 {
		value = share*value + deviation*math.Sqrt(1-share*share)*rng.NormFloat64()
		return value
	}
}

// starlink takes another route every 15 s, and may stall as it does.
func starlink(rng *rand.Rand) *trace {
	noise := correlated(rng, 2, 0.5)
	var route, stall float64
	return generate(10*ms, func(now time.Duration) float64 {
		if now%(15*second) == 0 {
			route = 18.5 + 5.5*rng.Float64()
			stall = 40 * rng.ExpFloat64()
		}
		stall = max(0, stall-10)
		return route + stall + noise()
	})
}

// cloudGaming is a good line under load.
func cloudGaming(rng *rand.Rand) *trace {
	noise := correlated(rng, 2.2, 0.45)
	drift := correlated(rng, 0.5, 0.9997)
	return generate(16*ms, func(time.Duration) float64 {
		rtt := 13.3 + drift() + noise()
		if rng.IntN(40) == 0 {
			rtt += 5 + 20*rng.Float64()
		}
		return rtt
	})
}

// goodWiFi stalls about every 10 s.
func goodWiFi(rng *rand.Rand) *trace {
	return generate(200*ms, func(time.Duration) float64 {
		if rng.IntN(70) == 0 {
			return 20 + 380*rng.Float64()
		}
		return 2 + 0.75*rng.ExpFloat64()
	})
}

// poorWiFi has a long tail, and better and worse minutes.
func poorWiFi(rng *rand.Rand) *trace {
	crowding := correlated(rng, 0.5, 0.997)
	return generate(200*ms, func(time.Duration) float64 {
		return min(200, 2+2.6*math.Exp(crowding()+1.75*rng.NormFloat64()))
	})
}

// The quantiles, in ms, are those of recordings of real lines. docs/dev/scorecard.md says whose.
func TestTheGeneratedLinesFitTheRecordedOnes(t *testing.T) {
	shares := []float64{0.1, 0.25, 0.5, 0.75, 0.9, 0.99}
	for name, c := range map[string]struct {
		line      line
		quantiles []float64
	}{
		"Starlink":     {starlink, []float64{18, 20, 22, 24, 24, 28}},
		"cloud gaming": {cloudGaming, []float64{10.4, 11.8, 13.1, 15, 16.6, 32}},
		"good Wi-Fi":   {goodWiFi, []float64{2.1, 2.3, 2.5, 2.9, 3.8, 62.5}},
		"poor Wi-Fi":   {poorWiFi, []float64{2.3, 2.7, 4.5, 9.1, 27.9, 87.6}},
	} {
		var values []time.Duration
		for seed := range uint64(5) {
			values = append(values, c.line(rand.New(rand.NewPCG(seed, 0))).values...)
		}
		slices.Sort(values)
		for i, share := range shares {
			got := values[int(share*float64(len(values)))].Seconds() * 1000
			factor := 1.2
			if share > 0.9 {
				factor = 2.5 // few values lie this far out
			}
			if want := c.quantiles[i]; got > want*factor || got < want/factor {
				t.Errorf("%s: the quantile %g is %.1f ms, want about %g", name, share, got, want)
			}
		}
	}
}

// readRecording reads a first line such as "# step_ms 10", and then a round trip in ms on each line.
// Each trace starts at another place in it.
func readRecording(path string) (line, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rest, ok := strings.CutPrefix(strings.Join(strings.Fields(string(text)), " "), "# step_ms ")
	if !ok {
		return nil, fmt.Errorf(`%s must start with a line such as "# step_ms 10"`, path)
	}
	var numbers []time.Duration
	for i, field := range strings.Fields(rest) {
		number, err := strconv.ParseFloat(field, 64)
		if err != nil || !(number >= 0 && number <= 60_000) {
			return nil, fmt.Errorf("%s:%d: %q is no time in ms, from 0 to 60000", path, i+1, field)
		}
		numbers = append(numbers, time.Duration(number*float64(ms)))
	}
	if len(numbers) < 2 || numbers[0] == 0 {
		return nil, fmt.Errorf("%s needs a step above 0, and a round trip", path)
	}
	step := numbers[0]
	values := numbers[1:]
	return func(rng *rand.Rand) *trace {
		start := rng.IntN(len(values))
		return &trace{step: step, values: slices.Concat(values[start:], values[:start])}
	}, nil
}

func TestARecordingIsReplayedOrRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"# step_ms 10\n2.5\n2.5\n":         "10ms [2.5ms 2.5ms]",
		"# step_ms 10\r\n2.5\r\n2.5\r\n\n": "10ms [2.5ms 2.5ms]",
		"2.5\n":                            "must start with",
		"# step_ms 10\n2,5\n":              `:2: "2,5" is no time`,
		"# step_ms 0\n2.5\n":               "a step above 0",
	} {
		path := filepath.Join(t.TempDir(), "line.txt")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		recorded, err := readRecording(path)
		got := fmt.Sprint(err)
		if err == nil {
			replayed := recorded(rand.New(rand.NewPCG(1, 2)))
			got = fmt.Sprint(replayed.step, replayed.values)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

// trimmedMean leaves out the top and the bottom tenth.
func trimmedMean(rtts []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(rtts))
	tenth := len(sorted) / 10
	return meanOf(sorted[tenth : len(sorted)-tenth])
}
