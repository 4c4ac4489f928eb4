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

const (
	rateLabel = "kills a minute, per bot"

	// The ends of the x axis, in ms.
	leastDelayShown = 80
	mostDelayShown  = 420
)

// plotSet draws measures against the delay. It collects the errors of all its series.
type plotSet struct {
	outcomes []outcome
	err      error
}

// series draws one point for each condition that differs from like only in its delay.
func (s *plotSet) series(p *plot.Plot, i int, name string, like condition, m measure) {
	var points []chart.Point
	for _, o := range s.outcomes {
		like.Delay = o.Delay
		// With no delay, static and dynamic are the same, so that one condition starts both series.
		noDelay := o.Delay == 0 && o.Lagged == like.Lagged
		if o.condition == like || noDelay {
			e := o.estimate(m)
			points = append(points, chart.Point{X: float64(o.Delay), Y: e.Mean, Margin: e.Margin(confidence)})
		}
	}
	if len(points) > 0 {
		s.err = errors.Join(s.err, chart.Series(p, i, name, points))
	}
}

// axes makes an empty plot with a tick at each of the experiment's delays.
func axes(title, x, y string) *plot.Plot {
	p := chart.New(title, x, y)
	var ticks plot.ConstantTicks
	for _, delay := range append([]int{0}, delays...) {
		ticks = append(ticks, plot.Tick{Value: float64(delay), Label: strconv.Itoa(delay)})
	}
	p.X.Tick.Marker = ticks
	p.Y.Min = 0
	p.Legend.Top = false
	p.Legend.Left = true
	p.Legend.XOffs = 6
	p.Legend.Padding = 2
	return p
}

// equalDelays shows the games in which every bot has the same delay.
func (s *plotSet) equalDelays() []*plot.Plot {
	const x = "every bot's round trip, ms"
	static := condition{Lagged: botsPerGame, Evenping: agentOff}
	dynamic := condition{Lagged: botsPerGame, Dynamic: true, Evenping: agentOff}

	rates := axes("Kill rate", x, rateLabel)
	s.series(rates, 0, "static", static, laggedRate)
	s.series(rates, 1, "dynamic", dynamic, laggedRate)

	weapons := axes("Weapons, at static delays", x, "% of the kills")
	s.series(weapons, 2, "machine gun", static, machinegunShare)
	s.series(weapons, 3, "shotgun", static, shotgunShare)
	s.series(weapons, 4, "grenades", static, grenadeShare)
	weapons.Legend.Top = true
	weapons.Y.Max = 80
	return []*plot.Plot{rates, weapons}
}

// rates are two plots on one scale: without evenping and with it.
func (s *plotSet) rates(dynamic bool) []*plot.Plot {
	x := "the lagged bots' delay, ms"
	if dynamic {
		x = "the lagged bots' mean dynamic delay, ms"
	}
	panel := func(title string, mode agentMode) *plot.Plot {
		p := axes(title, x, rateLabel)
		like := condition{Lagged: 2, Dynamic: dynamic, Evenping: mode}
		s.series(p, 0, "two near bots", like, nearRate)
		s.series(p, 1, "two lagged bots", like, laggedRate)
		p.X.Min = leastDelayShown
		p.X.Max = mostDelayShown
		return p
	}
	without := panel("Without evenping", agentOff)
	with := panel("With evenping", agentAsInPaper)
	top := max(without.Y.Max, with.Y.Max)
	without.Y.Max = top
	with.Y.Max = top
	return []*plot.Plot{without, with}
}

// share shows the lagged bots' share of the kills, with dashed lines around what counts as fair.
func (s *plotSet) share(title string, dynamic bool) *plot.Plot {
	p := axes(title, "the lagged bots' delay, ms", "their % of the kills")
	for _, limit := range []float64{50 - equivalenceMargin, 50 + equivalenceMargin} {
		line := plotter.NewFunction(func(float64) float64 { return limit })
		line.Dashes = []vg.Length{3, 3}
		p.Add(line)
	}
	s.series(p, 3, "without evenping", condition{Lagged: 2, Dynamic: dynamic, Evenping: agentOff}, laggedShare)
	s.series(p, 2, "with evenping", condition{Lagged: 2, Dynamic: dynamic, Evenping: agentAsInPaper}, laggedShare)
	p.X.Min = leastDelayShown
	p.X.Max = mostDelayShown
	p.Y.Max = 60
	return p
}

// draw saves the plots that have something in them.
func draw(outcomes []outcome, dir string) error {
	s := &plotSet{outcomes: outcomes}
	files := map[string][]*plot.Plot{"static.svg": s.rates(false)}
	fullDesign := outcomes[0].Lagged == botsPerGame
	if fullDesign {
		files["equal.svg"] = s.equalDelays()
		files["dynamic.svg"] = s.rates(true)
		files["share.svg"] = []*plot.Plot{s.share("Static delays", false), s.share("Dynamic delays", true)}
	}
	for name, plots := range files {
		s.err = errors.Join(s.err, chart.Save(filepath.Join(dir, name), 2, plots...))
	}
	return s.err
}
