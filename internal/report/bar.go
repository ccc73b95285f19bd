package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

var stageMarks = map[string]byte{
	work.Walk.String(): 'w', work.Pack.String(): 'p', work.Wire.String(): '#', work.Parse.String(): 'r',
	work.Tool.String(): 't', work.Apply.String(): 'a', work.Wait.String(): '?', work.Other.String(): 'o',
	work.Idle.String(): '.',
}

// spareMarks are for the stage names in other people's CSV files.
const spareMarks = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Bar is a stacked bar with a label.
type Bar struct {
	Label string
	Rows  timeline.Rows
}

// AddBars adds stacked bars on one scale, and a key to their marks.
func AddBars(p *screen.Page, bars ...Bar) {
	var longest time.Duration
	labelWidth := 0
	for _, bar := range bars {
		longest = max(longest, bar.Rows.Wall())
		if bar.Label != "" {
			labelWidth = max(labelWidth, min(screen.Width(bar.Label), 16)+1)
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
		label := screen.Clip(words.Plain(bar.Label), max(labelWidth-1, 0))
		p.Line("%s[%-*s]", screen.PadRight(label, labelWidth), width, line)
	}
	p.Fill(strings.Repeat(" ", labelWidth+1), "   ", key...)
}

func portion(part, whole time.Duration, width int) int {
	if whole <= 0 {
		return 0
	}
	return min(max(int(math.Round(float64(part)/float64(whole)*float64(width))), 0), width)
}
