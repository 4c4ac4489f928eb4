package trace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Recorded reads the files that match a pattern. Each line has its file's name.
func Recorded(pattern string) (lines []Named, err error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	for _, path := range paths {
		line, err := readRecording(path)
		if err != nil {
			return nil, err
		}
		lines = append(lines, Named{filepath.Base(path), line})
	}
	return lines, nil
}

// readRecording reads a first line such as "# step_ms 10", and then a round trip in ms on each line.
// Each trace starts at another place in it.
func readRecording(path string) (Line, error) {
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
	return func(rng *rand.Rand) *Trace {
		start := rng.IntN(len(values))
		return &Trace{Step: step, Values: slices.Concat(values[start:], values[:start])}
	}, nil
}
