package balancer

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func anyMicros(values *rapid.Generator[int32]) *rapid.Generator[micros] {
	return rapid.Map(values, func(n int32) micros { return micros(n) })
}

func TestSelectingAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := anyMicros(rapid.OneOf(rapid.Int32Range(-3, 3), rapid.Int32()))
		values := rapid.SliceOfN(value, 1, 200).Draw(t, "values")
		n := rapid.IntRange(0, len(values)-1).Draw(t, "n")
		sorted := slices.Sorted(slices.Values(values))

		got := quickselect(values, n)
		before := slices.Sorted(slices.Values(values[:n]))
		if got != sorted[n] || !slices.Equal(before, sorted[:n]) {
			t.Fatalf("got %d, and %v", got, values)
		}
	})
}

func TestAGuessChangesNoWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bound := anyMicros(rapid.Int32Range(-3000, 3000))
		bounds := rapid.SliceOfN(bound, 6, 200).Draw(t, "bounds")
		a := bound.Draw(t, "a").duration()
		b := bound.Draw(t, "b").duration()

		got := consensus(slices.Clone(bounds), rttRange{low: min(a, b), high: max(a, b)})
		want := consensus(bounds, rttRange{low: time.Hour, high: time.Hour})
		if got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
