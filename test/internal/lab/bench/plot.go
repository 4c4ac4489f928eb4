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
	return errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o755),
		draw(cost, figures, instructions, 1e-3),
		draw(accuracy, figures, holdErrorP99, 1),
		chart.Save(path, 2, cost, accuracy),
	)
}

// draw adds a line of one measure for each shaper, with its values multiplied by the scale.
func draw(p *plot.Plot, figures []figure, measure string, scale float64) error {
	var ticks plot.ConstantTicks
	for i, shaper := range []string{evenping, netem, unshaped} {
		var points []chart.Point
		for _, f := range figures {
			if f.Measure != measure || f.Subject != shaper {
				continue
			}
			points = append(points, chart.Point{X: float64(f.Players), Y: float64(f.Value) * scale})
			if shaper == evenping {
				ticks = append(ticks, plot.Tick{Value: float64(f.Players), Label: decimal(f.Players).String()})
			}
		}
		if len(points) == 0 {
			continue
		}
		if err := chart.Series(p, i, shaper, points); err != nil {
			return err
		}
	}

	const margin = 1.3
	p.X.Scale = plot.LogScale{}
	p.X.Tick.Marker = ticks
	p.X.Min /= margin
	p.X.Max *= margin
	p.Y.Min = 0
	p.Y.Max *= margin
	p.Legend.Left = true
	return nil
}
