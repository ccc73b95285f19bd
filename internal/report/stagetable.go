package report

import (
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/words"
)

// addStages adds each stage with its largest owners and their processes.
func addStages(p *screen.Page, stages []document.Stage, wall time.Duration, most limits) {
	shown := stages[:min(len(stages), most.stages)]
	least := leastShown(shown, most.owners)
	meter := max(p.Width-62, 6)
	var rows [][]string
	var tails []string
	add := func(indent string, part document.Part, tail string) {
		rows = append(rows, []string{screen.Clip(indent+part.Name, p.Width*2/5), words.Time(part.Time)})
		tails = append(tails, tail)
	}
	phasesAfter := -1
	var phases []string
	for _, stage := range shown {
		filled := portion(stage.Time, wall, meter)
		gauge := strings.Repeat("#", filled) + strings.Repeat(".", meter-filled)
		if stage.Share == "" {
			gauge = ""
		}
		add("", stage.Part, screen.PadLeft(stage.Share, 4)+"  "+gauge+"  "+stage.Detail)
		for _, owner := range stage.Owners {
			if owner.Time < least {
				continue
			}
			add("  ", owner.Part, owner.Detail)
			for _, process := range owner.Processes {
				if process.Time >= least {
					add("    ", process, process.Detail)
				}
			}
		}
		for _, phase := range stage.Phases {
			phasesAfter, phases = len(rows)-1, append(phases, phase.Name+" "+words.Time(phase.Time))
		}
	}
	p.Gap()
	for i, line := range p.Columns("Lr", rows) {
		p.Line("%s  %s", line, tails[i])
		if i == phasesAfter {
			p.Fill("  by phase: ", ", ", phases...)
		}
	}
	if len(shown) < len(stages) {
		p.Line("and %d more", len(stages)-len(shown))
	}
}

// leastShown returns the time from which no more than that many owners and processes are left.
func leastShown(stages []document.Stage, most int) time.Duration {
	var times []time.Duration
	for _, stage := range stages {
		for _, owner := range stage.Owners {
			times = append(times, owner.Time)
			for _, process := range owner.Processes {
				times = append(times, process.Time)
			}
		}
	}
	if len(times) <= most {
		return 0
	}
	slices.Sort(times)
	return times[len(times)-most-1] + 1
}
