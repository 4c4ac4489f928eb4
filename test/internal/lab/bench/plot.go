package bench

import (
	"errors"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"

	"evenping/test/internal/lab/chart"
)

// plotPath draws cost and accuracy against players.
func plotPath(path string, figures []figure) error {
	cost := chart.New("Cost of a packet, at 4,096 packets a second", "players", "thousand instructions")
	accuracy := chart.New("Hold error, 99th percentile", "players", "ms")
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	draw := func(p *plot.Plot, measure string, scale float64) {
		var ticks plot.ConstantTicks
		for i, contender := range []string{evenping, netem, unshaped} {
			var points []chart.Point
			for _, f := range figures {
				if f.Measure == measure && f.Subject == contender {
					points = append(points, chart.Point{X: float64(f.Players), Y: float64(f.Value) * scale})
					if contender == evenping {
						ticks = append(ticks, plot.Tick{Value: float64(f.Players), Label: decimal(f.Players).String()})
					}
				}
			}
			if len(points) > 0 {
				err = errors.Join(err, chart.Series(p, i, contender, points))
			}
		}
		p.X.Scale, p.X.Tick.Marker, p.X.Min, p.X.Max = plot.LogScale{}, ticks, p.X.Min/1.3, p.X.Max*1.3
		p.Y.Min, p.Y.Max, p.Legend.Left = 0, p.Y.Max*1.3, true
	}
	draw(cost, instructions, 1e-3)
	draw(accuracy, holdError, 1)
	return errors.Join(err, chart.Save(path, 2, cost, accuracy))
}
