package mmorpg

import (
	"errors"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"evenping/test/internal/lab/chart"
)

const (
	barWidth = 16
	// legendRoom stretches the y axis, so that the legend does not cover the data.
	legendRoom = 1.25
)

func plots(study string, results []repeats) (panels []*plot.Plot, err error) {
	add := func(p *plot.Plot, failure error) {
		panels = append(panels, p)
		err = errors.Join(err, failure)
	}
	if study == "equalize" {
		add(byDistance("An idle link", results[0], results[1]))
		add(byDistance("A link that CUBIC transfers fill", results[2], results[3]))
	}
	l := layouts[study]
	for _, m := range l.columns {
		if slices.Contains(l.plotted, m.heading) {
			add(barsWithPaper(l.condition, m, results))
		}
	}
	return panels, err
}

// barsWithPaper has a bar for our mean with a dot for each trial, and next to it the paper's bar.
func barsWithPaper(x string, m measure, results []repeats) (*plot.Plot, error) {
	p := chart.New("", x, m.heading)
	var (
		names       []string
		ours, paper plotter.Values
		trials      plotter.XYs
	)
	for i, r := range results {
		values := r.values(m.of)
		names = append(names, strings.ReplaceAll(r.Name, "+", "\n+"))
		ours = append(ours, stat.Mean(values, nil))
		paper = append(paper, float64(m.paper[r.Name]))
		for _, value := range values {
			trials = append(trials, plotter.XY{X: float64(i), Y: value})
		}
	}
	if err := addBars(p, "Linux", ours, 5, 0); err != nil {
		return nil, err
	}
	if m.paper != nil {
		if err := addBars(p, "the paper", paper, 4, -barWidth); err != nil {
			return nil, err
		}
	}
	dots, err := plotter.NewScatter(trials)
	if err != nil {
		return nil, err
	}
	dots.Shape = draw.CircleGlyph{}
	dots.Radius = 1.5
	p.Add(dots)
	p.NominalX(names...)
	p.X.Min = -0.6
	p.X.Max = float64(len(names)) - 0.6
	p.Y.Max *= legendRoom
	p.Legend.Left = true
	return p, nil
}

func addBars(p *plot.Plot, name string, values plotter.Values, color int, offset vg.Length) error {
	bars, err := plotter.NewBarChart(values, barWidth)
	if err != nil {
		return err
	}
	bars.Color = chart.Color(color)
	bars.LineStyle.Width = 0
	bars.Offset = offset
	p.Add(bars)
	p.Legend.Add(name, bars)
	return nil
}

// byDistance has bars from the lowest player's round trip to the highest, over all trials.
func byDistance(title string, without, with repeats) (*plot.Plot, error) {
	p := chart.New(title, "distance, ms", "round trip, ms")
	names := []string{"with evenping", "without"}
	for i, r := range []repeats{with, without} {
		var points []chart.Point
		for g, group := range r.Groups {
			x := float64(millis(group.Distance))
			roundTrips := r.values(func(o outcome) figure { return o[g].RoundTrip })
			lows := r.values(func(o outcome) figure { return o[g].Lowest })
			highs := r.values(func(o outcome) figure { return o[g].Highest })
			points = append(points, chart.Point{X: x, Y: stat.Mean(roundTrips, nil)})
			bar, err := plotter.NewLine(plotter.XYs{{X: x, Y: slices.Min(lows)}, {X: x, Y: slices.Max(highs)}})
			if err != nil {
				return nil, err
			}
			bar.Color = chart.Color(i)
			p.Add(bar)
		}
		if err := chart.Series(p, i, names[i], points); err != nil {
			return nil, err
		}
	}
	p.X.Min = 0
	p.X.Max += 10
	p.Y.Min = 0
	p.Y.Max *= legendRoom
	return p, nil
}
