package trace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The quantiles, in ms, are those of recordings of real lines. docs/dev/scorecard.md says whose.
func TestTheGeneratedLinesFitTheRecordedOnes(t *testing.T) {
	shares := []float64{0.1, 0.25, 0.5, 0.75, 0.9, 0.99}
	for name, c := range map[string]struct {
		line      Line
		quantiles []float64
	}{
		"Starlink":     {Starlink, []float64{18, 20, 22, 24, 24, 28}},
		"cloud gaming": {CloudGaming, []float64{10.4, 11.8, 13.1, 15, 16.6, 32}},
		"good Wi-Fi":   {GoodWiFi, []float64{2.1, 2.3, 2.5, 2.9, 3.8, 62.5}},
		"poor Wi-Fi":   {PoorWiFi, []float64{2.3, 2.7, 4.5, 9.1, 27.9, 87.6}},
	} {
		var values []time.Duration
		for seed := range uint64(5) {
			values = append(values, c.line(rand.New(rand.NewPCG(seed, 0))).Values...)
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
			got = fmt.Sprint(replayed.Step, replayed.Values)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}
