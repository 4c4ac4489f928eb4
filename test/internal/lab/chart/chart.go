// Package chart gives the lab's plots one look.
package chart

import (
	"errors"
	"image/color"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Okabe and Ito's colours, which the colour-blind can tell apart.
var palette = []color.RGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x55, 0x55, 0x55, 0xff},
}

var shapes = []draw.GlyphDrawer{
	draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{},
}

// Color is that of a plot's series number i.
func Color(i int) color.Color { return palette[i%len(palette)] }

// New makes an empty plot with a light grid, and its legend at the top right.
func New(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text = title
	p.Title.Padding = 6
	p.X.Label.Text = x
	p.Y.Label.Text = y
	p.Legend.Top = true
	for style, size := range map[*draw.TextStyle]vg.Length{
		&p.Title.TextStyle: 11, &p.Legend.TextStyle: 9,
		&p.X.Label.TextStyle: 10, &p.Y.Label.TextStyle: 10, &p.X.Tick.Label: 9, &p.Y.Tick.Label: 9,
	} {
		style.Font.Variant = "Sans"
		style.Font.Size = size
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color = nil
	grid.Horizontal.Color = color.Gray{0xe0}
	p.Add(grid)
	return p
}

// Point is a value, with an error bar of Margin on either side unless that is 0.
type Point struct{ X, Y, Margin float64 }

type points []Point

func (ps points) Len() int                         { return len(ps) }
func (ps points) XY(i int) (x, y float64)          { return ps[i].X, ps[i].Y }
func (ps points) YError(i int) (low, high float64) { return ps[i].Margin, ps[i].Margin }

// Series draws marked points, joined by a line, as series number i. An empty name stays out of the legend.
func Series(p *plot.Plot, i int, name string, values []Point) error {
	line, marks, err := plotter.NewLinePoints(points(values))
	if err != nil {
		return err
	}
	line.Color = Color(i)
	line.Width = 1.5
	marks.GlyphStyle = draw.GlyphStyle{Color: Color(i), Radius: 2.5, Shape: shapes[i%len(shapes)]}
	p.Add(line, marks)
	if name != "" {
		p.Legend.Add(name, line, marks)
	}
	for _, value := range values {
		if value.Margin == 0 {
			continue
		}
		bar, err := plotter.NewYErrorBars(points{value})
		if err != nil {
			return err
		}
		bar.Color = Color(i)
		p.Add(bar)
	}
	return nil
}

// Save writes plots side by side, and wraps after so many columns. The path ends in .svg or .png.
func Save(path string, columns int, plots ...*plot.Plot) error {
	const (
		width  = 320
		height = 230
	)
	tiles := draw.Tiles{
		Cols: columns, Rows: (len(plots) + columns - 1) / columns,
		PadX: 16, PadY: 16, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 10,
	}
	format := strings.TrimPrefix(filepath.Ext(path), ".")
	canvas, err := draw.NewFormattedCanvas(width*vg.Length(tiles.Cols), height*vg.Length(tiles.Rows), format)
	if err != nil {
		return err
	}
	page := draw.New(canvas)
	page.SetColor(color.White) // an SVG is otherwise transparent, and unreadable on a dark page
	page.Fill(page.Path())
	for i, p := range plots {
		p.Draw(tiles.At(page, i%columns, i/columns))
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = canvas.WriteTo(file)
	return errors.Join(err, file.Close())
}
