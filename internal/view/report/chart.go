package report

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// A chart is this wide in its own units, with a column of data to every two.
const (
	chartWidth  = 900
	columnWidth = 2
)

// chart is an SVG picture of some series over a period. The template reads its exported fields.
type chart struct {
	Label  string
	Height int
	// Shapes are drawn in order.
	Shapes        []shape
	Times, Levels []tick
	Marks         []mark

	period period
	// top is the value at the upper edge.
	top float32
}

// shape is an SVG path.
type shape struct{ Class, Path string }

// tick is a labelled place on an axis.
type tick struct {
	At    int
	Label string
	// Minor labels are left out on a narrow screen.
	Minor bool
}

// Left is a place on the time axis, as a share of the chart's width.
func (t tick) Left() string { return fmt.Sprintf("%.2f%%", 100*float64(t.At)/chartWidth) }

// mark points at an intervention. Crowded ones have no label.
type mark struct {
	tick
	Row row
}

func newChart(label string, p period, height int, highest float32) *chart {
	c := &chart{Label: label, Height: height, period: p}
	c.addLevels(highest)
	c.addTimes()
	return c
}

// addLevels chooses the top of the chart, and the lines across it.
func (c *chart) addLevels(highest float32) {
	levels := max(c.Height/35, 2)
	step := roundUp(max(float64(highest)*1.05, 4) / float64(levels))
	c.top = float32(step) * float32(levels)
	for i := range levels + 1 {
		c.Levels = append(c.Levels, tick{At: c.Height - c.Height*i/levels, Label: fmt.Sprintf("%g", step*float64(i))})
	}
}

// roundUp returns the next number that makes a readable axis.
func roundUp(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if factor*unit >= x {
			return factor * unit
		}
	}
	return 10 * unit
}

const day = 24 * time.Hour

var timeSteps = []time.Duration{
	time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
}

// timeStep returns the shortest round time that divides a length into no more than ten parts.
func timeStep(length time.Duration) time.Duration {
	least := length / 10
	for _, step := range timeSteps {
		if step >= least {
			return step
		}
	}
	return least.Truncate(day) + day
}

func timeLayout(step time.Duration) string {
	switch {
	case step < time.Minute:
		return time.TimeOnly
	case step < 3*time.Hour:
		return "15:04"
	case step < day:
		return "Jan 2 15:04"
	}
	return "Jan 2"
}

// addTimes labels round times of the local zone.
func (c *chart) addTimes() {
	step := timeStep(c.period.length())
	_, seconds := c.period.from.Local().Zone()
	offset := time.Duration(seconds) * time.Second // Truncate knows no zones
	first := c.period.from.Add(offset).Truncate(step).Add(-offset)
	for t := first; !t.After(c.period.to); t = t.Add(step) {
		if c.period.has(t) {
			c.Times = append(c.Times, tick{At: c.x(t), Label: t.Local().Format(timeLayout(step))})
		}
	}
	const mostOnAPhone = 4
	every := (len(c.Times) + mostOnAPhone - 1) / mostOnAPhone
	for i := range c.Times {
		c.Times[i].Minor = i%every != 0
	}
}

func (c *chart) x(t time.Time) int {
	return int(chartWidth * t.Sub(c.period.from).Seconds() / c.period.length().Seconds())
}

// y rounds to half a unit, which keeps the paths short.
func (c *chart) y(value float32) float64 {
	share := min(max(value/c.top, 0), 1)
	y := float64(c.Height) * float64(1-share)
	return math.Round(y*2) / 2
}

// addShape calls draw for each run of columns that have data, with the index of its first.
func (c *chart) addShape(class string, s series, draw func(path *strings.Builder, first int, run []column)) {
	var path strings.Builder
	columns := s.columns(c.period, chartWidth/columnWidth)
	first := 0
	for first < len(columns) {
		end := first
		for end < len(columns) && columns[end].weight > 0 {
			end++
		}
		if end > first {
			draw(&path, first, columns[first:end])
		}
		first = end + 1
	}
	if path.Len() > 0 {
		c.Shapes = append(c.Shapes, shape{Class: class, Path: path.String()})
	}
}

// drawSteps goes across n columns from where the path is, leftwards if dx is negative.
// Neighbours of the same height make one step.
func drawSteps(path *strings.Builder, n, dx int, y func(i int) float64) {
	from := 0
	for to := 1; to <= n; to++ {
		if to == n || y(to) != y(from) {
			fmt.Fprintf(path, "V%gh%d", y(from), (to-from)*dx)
			from = to
		}
	}
}

// line draws the means.
func (c *chart) line(class string, s series) {
	c.addShape("line "+class, s, func(path *strings.Builder, first int, run []column) {
		fmt.Fprintf(path, "M%d %g", first*columnWidth, c.y(run[0].mean()))
		drawSteps(path, len(run), columnWidth, func(i int) float64 { return c.y(run[i].mean()) })
	})
}

// area fills between two heights of each column.
func (c *chart) area(class string, s series, low, high func(column) float32) {
	c.addShape(class, s, func(path *strings.Builder, first int, run []column) {
		fmt.Fprintf(path, "M%d %g", first*columnWidth, c.y(low(run[0])))
		drawSteps(path, len(run), columnWidth, func(i int) float64 { return c.y(high(run[i])) })
		drawSteps(path, len(run), -columnWidth, func(i int) float64 { return c.y(low(run[len(run)-1-i])) })
		path.WriteByte('z')
	})
}

// curve is a line with its extremes behind it.
func (c *chart) curve(class string, s series) {
	least := func(c column) float32 { return c.least }
	most := func(c column) float32 { return c.most }
	c.area("range "+class, s, least, most)
	c.line(class, s)
}

// shade covers the whole height wherever the series has a value.
func (c *chart) shade(class string, s series) {
	c.area(class, s, func(column) float32 { return 0 }, func(column) float32 { return c.top })
}

// mark points at the rows, which are in order of time. Where they crowd, it leaves out labels, and then marks.
func (c *chart) mark(rows []row) {
	const labelWidth, labelWidthOnAPhone = 22, 66
	var nextMarkAt, nextLabelAt, nextMajorAt int
	for _, r := range rows {
		x := c.x(r.at)
		if !c.period.has(r.at) || x < nextMarkAt {
			continue
		}
		nextMarkAt = x + columnWidth
		m := mark{tick: tick{At: x}, Row: r}
		if x >= nextLabelAt {
			m.Label = fmt.Sprint(r.Number)
			nextLabelAt = x + labelWidth
			m.Minor = x < nextMajorAt
			if !m.Minor {
				nextMajorAt = x + labelWidthOnAPhone
			}
		}
		c.Marks = append(c.Marks, m)
	}
}
