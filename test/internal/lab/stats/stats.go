// Package stats has the t-tests that the experiments need. For paired data, give it the differences.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is what independent values say about their true mean. It needs at least two.
type Estimate struct {
	N    int
	Mean float64

	standardError float64
}

// Of estimates the mean.
func Of(values []float64) Estimate {
	mean, deviation := stat.MeanStdDev(values, nil)
	return Estimate{N: len(values), Mean: mean, standardError: stat.StdErr(deviation, float64(len(values)))}
}

func (e Estimate) student() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(e.N - 1)}
}

// Margin is half the width of the confidence interval at a level such as 0.95.
func (e Estimate) Margin(level float64) float64 {
	if e.N < 2 {
		return math.NaN()
	}
	return e.student().Quantile((1+level)/2) * e.standardError
}

// Above is the p-value of the one-sided test that the mean exceeds limit.
func (e Estimate) Above(limit float64) float64 { return e.tail(e.Mean - limit) }

// Within is the p-value of the equivalence test that the mean lies between low and high:
// the larger of two one-sided tests.
func (e Estimate) Within(low, high float64) float64 {
	return max(e.tail(e.Mean-low), e.tail(high-e.Mean))
}

// tail is the chance of so large an excess if the true one is 0. It is NaN where the data cannot tell.
func (e Estimate) tail(excess float64) float64 {
	t := excess / e.standardError
	if e.N < 2 || math.IsNaN(t) {
		return math.NaN()
	}
	return e.student().CDF(-t)
}
