package fairness

import (
	"errors"
	"path/filepath"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"evenping/test/internal/lab/chart"
)

const rateLabel = "kills a minute, per bot"

// sketch draws a measure against the delay, for the conditions that differ from a given one only in that.
type sketch struct {
	outcomes []outcome
	err      error
}

func (s *sketch) series(p *plot.Plot, i int, name string, like condition, m measure) {
	var points []chart.Point
	for _, o := range s.outcomes {
		// With no delay there is nothing to vary, and nobody to tell apart.
		if like.Delay = o.Delay; o.condition == like || o.Delay == 0 && o.Lagged == like.Lagged {
			e := o.estimate(m)
			points = append(points, chart.Point{X: float64(o.Delay), Y: e.Mean, Margin: e.Margin(confidence)})
		}
	}
	if len(points) > 0 {
		s.err = errors.Join(s.err, chart.Series(p, i, name, points))
	}
}

func axes(title, x, y string) *plot.Plot {
	p := chart.New(title, x, y)
	var ticks plot.ConstantTicks
	for _, delay := range append([]int{0}, delays...) {
		ticks = append(ticks, plot.Tick{Value: float64(delay), Label: strconv.Itoa(delay)})
	}
	p.X.Tick.Marker, p.Y.Min = ticks, 0
	p.Legend.Top, p.Legend.Left, p.Legend.XOffs, p.Legend.Padding = false, true, 6, 2
	return p
}

func (s *sketch) equalDelays() []*plot.Plot {
	const x = "every bot's round trip, ms"
	static, dynamic := condition{Lagged: botsPerGame, Evenping: off}, condition{Lagged: botsPerGame, Dynamic: true, Evenping: off}
	rates, weapons := axes("Kill rate", x, rateLabel), axes("Weapons, at static delays", x, "% of the kills")
	s.series(rates, 0, "static", static, laggedRate)
	s.series(rates, 1, "dynamic", dynamic, laggedRate)
	s.series(weapons, 2, "machine gun", static, machinegunShare)
	s.series(weapons, 3, "shotgun", static, shotgunShare)
	s.series(weapons, 4, "grenades", static, grenadeShare)
	weapons.Legend.Top, weapons.Y.Max = true, 80
	return []*plot.Plot{rates, weapons}
}

// rates are two plots on one scale: without evenping and with it.
func (s *sketch) rates(dynamic bool) (plots []*plot.Plot) {
	x := map[bool]string{false: "the lagged bots' delay, ms", true: "the lagged bots' mean dynamic delay, ms"}[dynamic]
	for _, evenping := range []balancing{off, paper} {
		p := axes(map[balancing]string{off: "Without evenping", paper: "With evenping"}[evenping], x, rateLabel)
		like := condition{Lagged: 2, Dynamic: dynamic, Evenping: evenping}
		s.series(p, 0, "two near bots", like, nearRate)
		s.series(p, 1, "two lagged bots", like, laggedRate)
		p.X.Min, p.X.Max = 80, 420
		plots = append(plots, p)
	}
	top := max(plots[0].Y.Max, plots[1].Y.Max)
	plots[0].Y.Max, plots[1].Y.Max = top, top
	return plots
}

func (s *sketch) shares() (plots []*plot.Plot) {
	for _, dynamic := range []bool{false, true} {
		p := axes(map[bool]string{false: "Static delays", true: "Dynamic delays"}[dynamic], "the lagged bots' delay, ms", "their % of the kills")
		for _, limit := range []float64{50 - equivalenceMargin, 50 + equivalenceMargin} {
			line := plotter.NewFunction(func(float64) float64 { return limit })
			line.Dashes = []vg.Length{3, 3}
			p.Add(line)
		}
		s.series(p, 3, "without evenping", condition{Lagged: 2, Dynamic: dynamic, Evenping: off}, laggedShare)
		s.series(p, 2, "with evenping", condition{Lagged: 2, Dynamic: dynamic, Evenping: paper}, laggedShare)
		p.X.Min, p.X.Max, p.Y.Max = 80, 420, 60
		plots = append(plots, p)
	}
	return plots
}

// draw saves the plots that have something in them.
func draw(outcomes []outcome, dir string) error {
	s := &sketch{outcomes: outcomes}
	files := map[string][]*plot.Plot{"static.svg": s.rates(false)}
	if outcomes[0].Lagged == botsPerGame {
		files["equal.svg"], files["dynamic.svg"], files["share.svg"] = s.equalDelays(), s.rates(true), s.shares()
	}
	for name, plots := range files {
		s.err = errors.Join(s.err, chart.Save(filepath.Join(dir, name), 2, plots...))
	}
	return s.err
}
