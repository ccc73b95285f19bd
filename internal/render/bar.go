package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/timeline"
	"github.com/stagebar/stagebar/internal/words"
)

var stageMarks = map[string]byte{
	names.Walk.String(): 'w', names.Pack.String(): 'p', names.Wire.String(): '#', names.Parse.String(): 'r',
	names.Tool.String(): 't', names.Apply.String(): 'a', names.Wait.String(): '?', names.Other.String(): 'o',
	names.Idle.String(): '.',
}

// spareMarks are for the stage names in other people's CSV files.
const spareMarks = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Bar is a stacked bar with a label.
type Bar struct {
	Label string
	Rows  timeline.Rows
}

// Bars adds stacked bars on one scale, and a key to their marks.
func (p *Page) Bars(bars ...Bar) {
	var longest time.Duration
	labelWidth := 0
	for _, bar := range bars {
		longest = max(longest, bar.Rows.Wall())
		if bar.Label != "" {
			labelWidth = max(labelWidth, min(cells.StringWidth(bar.Label), 16)+1)
		}
	}
	if longest == 0 {
		return
	}
	width := p.Width - labelWidth - 2
	var key, others []string
	for _, bar := range bars {
		var line []byte
		var sum time.Duration
		for _, row := range bar.Rows {
			if row.IsPhase() {
				continue
			}
			// Rounding the running sum keeps the bar's length true.
			sum += row.Time
			length := portion(sum, longest, width) - len(line)
			if length == 0 {
				continue
			}
			mark, known := stageMarks[row.Name]
			if !known {
				if !slices.Contains(others, row.Name) {
					others = append(others, row.Name)
				}
				mark = spareMarks[slices.Index(others, row.Name)%len(spareMarks)]
			}
			line = append(line, strings.Repeat(string(mark), length)...)
			if entry := fmt.Sprintf("%c %s", mark, row.Name); !slices.Contains(key, entry) {
				key = append(key, entry)
			}
		}
		p.Line("%s[%-*s]", cells.FillRight(clip(words.Plain(bar.Label), max(labelWidth-1, 0)), labelWidth), width, line)
	}
	p.Fill(strings.Repeat(" ", labelWidth+1), "   ", key...)
}

func portion(part, whole time.Duration, width int) int {
	if whole <= 0 {
		return 0
	}
	return min(max(int(math.Round(float64(part)/float64(whole)*float64(width))), 0), width)
}

// Teeth returns occupancy as lines such as "0.202s | 2 | ####", at most width
// wide. Where there are too many changes, each line has the peak of its stretch.
func Teeth(steps timeline.Steps, peak, width int) (title string, lines []string) {
	const most = 24
	title = "in flight"
	if len(steps) > most {
		var stretch time.Duration
		steps, stretch = Peaks(steps, most-1)
		title += ", the peak of each " + words.Time(stretch)
	}
	if len(steps) == 0 {
		return title, nil
	}
	timeWidth, levelWidth := len(fmt.Sprintf("%.3f", steps[len(steps)-1].At.Seconds())), len(fmt.Sprint(peak))
	room := max(width-timeWidth-levelWidth-8, 1)
	for _, step := range steps {
		length := 2 * step.InFlight
		if 2*peak > room {
			length = int(math.Ceil(float64(step.InFlight) / float64(peak) * float64(room)))
		}
		line := fmt.Sprintf(" %*.3fs | %*d | %s", timeWidth, step.At.Seconds(), levelWidth, step.InFlight, strings.Repeat("#", length))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return title, lines
}

// Peaks reduces steps to the peak of each of n equal stretches, and the last step.
func Peaks(steps timeline.Steps, n int) (peaks timeline.Steps, stretch time.Duration) {
	first, last := steps[0], steps[len(steps)-1]
	stretch = (last.At-first.At)/time.Duration(n) + 1
	level := 0
	for i := range time.Duration(n) {
		peak := timeline.Step{At: min(first.At+i*stretch, last.At), InFlight: level}
		for ; len(steps) > 0 && steps[0].At < first.At+(i+1)*stretch; steps = steps[1:] {
			level = steps[0].InFlight
			peak.InFlight = max(peak.InFlight, level)
		}
		peaks = append(peaks, peak)
	}
	return append(peaks, last), stretch
}
