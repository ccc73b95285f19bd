package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// mostGraphLines is the most lines that the occupancy graph ever takes.
const mostGraphLines = 24

// OccupancyGraph returns occupancy as lines such as "0.202s | 2 | ####", at most width wide.
// peak sets the scale, so that two graphs can share one.
func OccupancyGraph(steps timeline.Steps, peak, width int) (title string, lines []string) {
	return occupancyGraph(steps, peak, width, mostGraphLines)
}

// occupancyGraph gives each line the peak of a stretch, where there are more changes than lines.
func occupancyGraph(steps timeline.Steps, peak, width, most int) (title string, lines []string) {
	title = "in flight"
	if len(steps) == 0 {
		return title, nil
	}
	if steps.Peak() > 1 {
		title += fmt.Sprintf(", mean %.2f", steps.Mean())
	}
	if len(steps) > most {
		var stretch time.Duration
		steps, stretch = Peaks(steps, most-1)
		steps = slices.CompactFunc(steps, func(a, b timeline.Step) bool { return a.InFlight == b.InFlight })
		title += ", the peak of each " + words.Time(stretch)
	}
	const frame, marksEach = len("  |  | "), 2
	last := steps[len(steps)-1].At
	timeWidth, levelWidth := len(words.Offset(last, last)), len(fmt.Sprint(peak))
	room := max(width-timeWidth-levelWidth-frame, 1)
	for _, step := range steps {
		length := marksEach * step.InFlight
		if marksEach*peak > room {
			length = int(math.Ceil(float64(step.InFlight) / float64(peak) * float64(room)))
		}
		line := fmt.Sprintf(" %*s | %*d | %s",
			timeWidth, words.Offset(step.At, last), levelWidth, step.InFlight, strings.Repeat("#", length))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return title, lines
}

func addOccupancy(p *screen.Page, steps timeline.Steps, most int) {
	title, lines := occupancyGraph(steps, steps.Peak(), p.Width, most)
	if len(lines) == 0 {
		return
	}
	p.Gap()
	p.Line("%s", title)
	for _, line := range lines {
		p.Line("%s", line)
	}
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
