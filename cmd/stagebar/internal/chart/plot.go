package chart

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	width        = 9 * vg.Inch
	legendWidth  = 1.7 * vg.Inch
	panelHeight  = 2.5 * vg.Inch
	mostSteps    = 2000
	mostInLegend = 10
)

// Series is a run with its label.
type Series struct {
	Label string
	*analysis.Run
}

// Plot draws occupancy above the stacked bars, on one time axis. format is png or svg.
func Plot(w io.Writer, format string, series []Series) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	var end time.Duration
	for _, s := range series {
		end = max(end, s.Rows.Wall())
		if len(s.Occupancy) > 0 {
			end = max(end, s.Occupancy[len(s.Occupancy)-1].At)
		}
	}
	occupancy, err := plotOccupancy(series, end)
	if err != nil {
		return err
	}
	bars, err := plotBars(series)
	if err != nil {
		return err
	}
	panels := slices.DeleteFunc([]*panel{occupancy, bars}, func(p *panel) bool { return p == nil })
	if len(panels) == 0 || end == 0 {
		return errors.New("there is nothing to plot: the run took no time")
	}

	canvas, err := draw.NewFormattedCanvas(width, panelHeight*vg.Length(len(panels)), format)
	if err != nil {
		return err
	}
	grid := make([][]*plot.Plot, len(panels))
	for i, p := range panels {
		p.X.Min, p.X.Max, p.X.Label.Text, p.X.Padding = 0, 1.02*end.Seconds(), "wall seconds", 0
		p.X.Tick.Marker = timeTicks(end.Seconds())
		grid[i] = []*plot.Plot{p.Plot}
	}
	const pad = 4 * vg.Millimeter
	tiles := draw.Tiles{
		Rows: len(panels), Cols: 1, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: legendWidth,
	}
	page := draw.New(canvas)
	page.SetColor(rgb(0xffffff))
	page.Fill(page.Path())
	for i, row := range plot.Align(grid, tiles, page) {
		panels[i].Draw(row[0])
		margin := row[0]
		margin.Min.X, margin.Max.X = width-legendWidth+pad, width
		panels[i].legend.Draw(margin)
	}
	_, err = canvas.WriteTo(w)
	return err
}

// timeTicks labels about five round times, where the default can give just two.
func timeTicks(end float64) (ticks plot.ConstantTicks) {
	step := math.Pow(10, math.Floor(math.Log10(end/4)))
	for _, factor := range []float64{2, 2.5} {
		if end/step > 8 {
			step *= factor
		}
	}
	for i := 0.0; i*step <= end*1.02; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: fmt.Sprintf("%.6g", i*step)})
	}
	return ticks
}

// panel is a plot whose legend stands beside it, where it hides nothing.
type panel struct {
	*plot.Plot
	legend plot.Legend
}

func newPanel() *panel {
	p := &panel{plot.New(), plot.NewLegend()}
	p.legend.Top, p.legend.Left, p.legend.Padding = true, true, vg.Points(3)
	p.legend.TextStyle.Font.Size = vg.Points(10)
	return p
}

func label(text string) string {
	runes := []rune(words.Plain(text))
	if len(runes) > 18 {
		return string(runes[:16]) + "..."
	}
	return string(runes)
}

func plotOccupancy(series []Series, end time.Duration) (*panel, error) {
	p, peak := newPanel(), -1
	for i, s := range series {
		steps := s.Occupancy
		if s.Bare && len(steps) == 0 {
			continue
		}
		peak = max(peak, steps.Peak())
		if len(steps) > mostSteps {
			steps, _ = report.Peaks(steps, mostSteps)
		}
		points, last := plotter.XYs{{}}, max(s.Rows.Wall(), 0)
		for _, step := range steps {
			points, last = append(points, plotter.XY{X: step.At.Seconds(), Y: float64(step.InFlight)}), max(last, step.At)
		}
		line, err := plotter.NewLine(append(points, plotter.XY{X: min(last, end).Seconds(), Y: points[len(points)-1].Y}))
		if err != nil {
			return nil, err
		}
		line.StepStyle, line.Width, line.Color = plotter.PostStep, vg.Points(2.5), rgb(0x222222)
		if i > 0 { // The second shows where the two coincide.
			line.Width, line.Color, line.Dashes = vg.Points(1.5), rgb(0xe4572e), []vg.Length{5, 2}
		}
		p.Add(line)
		p.legend.Add(label(s.Label), line)
	}
	if peak < 0 {
		return nil, nil
	}
	var ticks []plot.Tick
	for level, stride := 0, int(math.Ceil(float64(peak+1)/8)); level <= peak+1; level += stride {
		ticks = append(ticks, plot.Tick{Value: float64(level), Label: fmt.Sprint(level)})
	}
	p.Y.Min, p.Y.Max, p.Y.Label.Text, p.Y.Tick.Marker = 0, float64(peak+1), "calls in flight", plot.ConstantTicks(ticks)
	return p, nil
}

func plotBars(series []Series) (*panel, error) {
	p := newPanel()
	var names []string
	var ticks []plot.Tick
	for _, s := range series {
		if len(s.Rows) == 0 {
			continue
		}
		y, x := -float64(len(ticks)), 0.0
		ticks = append(ticks, plot.Tick{Value: y, Label: label(s.Label) + "\n" + words.Time(s.Rows.Wall())})
		for _, row := range s.Rows {
			if row.IsPhase() || row.Time == 0 {
				continue
			}
			right := x + row.Time.Seconds()
			low, high := y-.3, y+.3
			box, err := plotter.NewPolygon(plotter.XYs{{X: x, Y: low}, {X: right, Y: low}, {X: right, Y: high}, {X: x, Y: high}})
			if err != nil {
				return nil, err
			}
			// A stage too thin to see needs no key.
			if !slices.Contains(names, row.Name) && 500*row.Time >= s.Rows.Wall() {
				names = append(names, row.Name)
				if len(names) <= mostInLegend {
					p.legend.Add(label(row.Name), box)
				}
			}
			box.Color, box.Width, x = rgb(colorOf(row.Name, max(slices.Index(names, row.Name), 0))), 0, right
			box.LineStyle.Color = box.Color
			p.Add(box)
		}
	}
	if len(ticks) == 0 {
		return nil, nil
	}
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker = .4-float64(len(ticks)), .6, plot.ConstantTicks(ticks)
	return p, nil
}
