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

func plots(study string, results []repeats) (panels []*plot.Plot, err error) {
	add := func(p *plot.Plot, failure error) { panels, err = append(panels, p), errors.Join(err, failure) }
	if study == "equalize" {
		add(byDistance("An idle link", results[0], results[1]))
		add(byDistance("A link that CUBIC transfers fill", results[2], results[3]))
	}
	l := layouts[study]
	for _, m := range l.columns {
		if slices.Contains(l.plotted, m.heading) {
			add(beside(l.condition, m, results))
		}
	}
	return panels, err
}

// beside has a bar for our mean with a dot for each trial, and next to it the paper's bar.
func beside(x string, m measure, results []repeats) (*plot.Plot, error) {
	const width = 16
	p := chart.New("", x, m.heading)
	var (
		names       []string
		ours, paper plotter.Values
		trials      plotter.XYs
	)
	for i, r := range results {
		values := r.values(m.of)
		names = append(names, strings.ReplaceAll(r.Name, "+", "\n+"))
		ours, paper = append(ours, stat.Mean(values, nil)), append(paper, float64(m.paper[r.Name]))
		for _, value := range values {
			trials = append(trials, plotter.XY{X: float64(i), Y: value})
		}
	}
	for i, values := range []plotter.Values{ours, paper} {
		if i == 1 && m.paper == nil {
			break
		}
		bars, err := plotter.NewBarChart(values, width)
		if err != nil {
			return nil, err
		}
		bars.Color, bars.LineStyle.Width, bars.Offset = chart.Color([]int{5, 4}[i]), 0, []vg.Length{0, -width}[i]
		p.Add(bars)
		p.Legend.Add([]string{"Linux", "the paper"}[i], bars)
	}
	dots, err := plotter.NewScatter(trials)
	if err != nil {
		return nil, err
	}
	dots.Shape, dots.Radius = draw.CircleGlyph{}, 1.5
	p.Add(dots)
	p.NominalX(names...)
	p.X.Min, p.X.Max, p.Y.Max, p.Legend.Left = -0.6, float64(len(names))-0.6, 1.25*p.Y.Max, true
	return p, nil
}

// byDistance has bars from the lowest player's round trip to the highest, over all trials.
func byDistance(title string, without, with repeats) (*plot.Plot, error) {
	p := chart.New(title, "distance, ms", "round trip, ms")
	for i, r := range []repeats{with, without} {
		var points []chart.Point
		for g, group := range r.Groups {
			x := float64(millis(group.Distance))
			points = append(points, chart.Point{X: x, Y: stat.Mean(r.values(func(o outcome) figure { return o[g].RoundTrip }), nil)})
			bar, err := plotter.NewLine(plotter.XYs{
				{X: x, Y: slices.Min(r.values(func(o outcome) figure { return o[g].Lowest }))},
				{X: x, Y: slices.Max(r.values(func(o outcome) figure { return o[g].Highest }))},
			})
			if err != nil {
				return nil, err
			}
			bar.Color = chart.Color(i)
			p.Add(bar)
		}
		if err := chart.Series(p, i, []string{"with evenping", "without"}[i], points); err != nil {
			return nil, err
		}
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, p.X.Max+10, 0, 1.25*p.Y.Max
	return p, nil
}
