package api

import (
	"math"
	"testing"
	"time"
)

func TestADurationSaturatesAndKeepsItsSign(t *testing.T) {
	for _, test := range []struct {
		millis Millis
		want   time.Duration
	}{
		{0, 0},
		{60.5, 60500 * time.Microsecond},
		{-5, -5 * time.Millisecond},
		{9e12, 9e12 * time.Millisecond},
		{math.MaxInt64 / 1e6, math.MaxInt64},
		{1e13, math.MaxInt64},
		{1e300, math.MaxInt64},
		{math.MaxFloat64, math.MaxInt64},
		{-1e13, math.MinInt64},
		{-1e300, math.MinInt64},
		{Millis(math.NaN()), 0},
	} {
		if got := test.millis.Duration(); got != test.want {
			t.Errorf("%g ms became %s, want %s", test.millis, got, test.want)
		}
	}
}
