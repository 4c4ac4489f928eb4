package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestAgainstKnownValues(t *testing.T) {
	// Student's sleep data, as paired differences. The figures are those of R's t.test.
	sleep := Of([]float64{1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4})
	// With one degree of freedom the tail is atan(1/t)/π. Here the mean is 1, and so is its error.
	pair := Of([]float64{0, 2})
	for _, c := range []struct {
		name      string
		got, want float64
	}{
		{"the mean", sleep.Mean, 1.58},
		{"the interval's lower end", sleep.Mean - sleep.Margin(0.95), 0.7001142},
		{"the interval's upper end", sleep.Mean + sleep.Margin(0.95), 2.4598858},
		{"one side", sleep.Above(0), 0.002832890 / 2},
		{"the wrong side", sleep.Above(2 * 1.58), 1 - 0.002832890/2},
		{"equivalence at the interval's ends", sleep.Within(0.7001142, 2.4598858), 0.025},
		{"equivalence by the lower limit", pair.Within(0, 100), 0.25},
		{"equivalence by the upper limit", pair.Within(-100, 1+math.Sqrt(3)), 1.0 / 6},
		{"no equivalence outside the limits", pair.Within(2, 100), 0.75},
		{"a far tail", pair.Above(1 - 1e6), math.Atan(1e-6) / math.Pi},
		{"a table's 99% point", pair.Margin(0.99), 63.65674},
	} {
		if !(math.Abs(c.got/c.want-1) < 1e-5) {
			t.Errorf("%s: got %g, want %g", c.name, c.got, c.want)
		}
	}
}

func TestTooLittleDataProvesNothing(t *testing.T) {
	for _, values := range [][]float64{nil, {1}, {0, 0}} {
		if e := Of(values); !math.IsNaN(e.Above(0)) || !math.IsNaN(e.Within(0, 2)) {
			t.Errorf("%v: got the p-values %g and %g", values, e.Above(0), e.Within(0, 2))
		}
	}
}

func TestAMeanAtTheLimitPassesOneTimeInTwenty(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	passed := 0
	for range 4000 {
		values := make([]float64, 18)
		for i := range values {
			values[i] = 5 + rng.NormFloat64()
		}
		if Of(values).Within(-5, 5) < 0.05 {
			passed++
		}
	}
	if passed < 160 || passed > 240 {
		t.Errorf("%d of 4000 passed, want about 200", passed)
	}
}
