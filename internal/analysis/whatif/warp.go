package whatif

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// warp is how time passes where a process, or an owner of "other", is scaled. Those
// are no steps of the run: they lie within its tools, and in the gaps between its calls.
type warp []bend

// bend is where the factor changes.
type bend struct {
	at     int64
	factor float64 // from here on
	gained float64 // the change in length up to here
}

// mark is a stretch with a factor of its own.
type mark struct {
	interval.Interval
	factor  float64
	process bool
}

func newWarp(t *timeline.Timeline, factors map[string]float64) warp {
	if len(factors) == 0 {
		return nil
	}
	var marks []mark
	for _, n := range t.Nodes {
		if n.Has(span.Process) {
			marks = append(marks, mark{interval.Interval{Start: n.Start, End: n.End}, processFactor(factors, n.Name), true})
		}
	}
	for _, owner := range t.Owners {
		factor, scaled := factors[owner.Name]
		if scaled && owner.Stage == work.Other && !isProcess(t, owner.Name) {
			for _, held := range t.OtherTime(owner.Name) {
				marks = append(marks, mark{held, factor, false})
			}
		}
	}
	return bendsOf(marks)
}

// processFactor lets a program's name stand for all its subcommands: git for git add.
func processFactor(factors map[string]float64, name string) float64 {
	if factor, scaled := factors[name]; scaled {
		return factor
	}
	return factorOf(factors, programOf(name))
}

func programOf(process string) string {
	program, _, _ := strings.Cut(process, " ")
	return program
}

func isProcess(t *timeline.Timeline, name string) bool {
	return slices.ContainsFunc(t.Processes, func(p timeline.Process) bool { return p.Name == name })
}

func factorOf[K comparable](factors map[K]float64, key K) float64 {
	if factor, scaled := factors[key]; scaled {
		return factor
	}
	return 1
}

func bendsOf(marks []mark) (w warp) {
	var times []int64
	for _, m := range marks {
		times = append(times, m.Start, m.End)
	}
	slices.Sort(times)
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.Start, b.Start) })
	var open []mark
	for _, at := range slices.Compact(times) {
		for len(marks) > 0 && marks[0].Start <= at {
			open, marks = append(open, marks[0]), marks[1:]
		}
		open = slices.DeleteFunc(open, func(m mark) bool { return m.End <= at })
		w = append(w, bend{at, combined(open), w.gainedBy(at)})
	}
	return w
}

// combined returns the factor where several marks hold. Of processes that run at
// once the slowest counts, since the agent waits for it all the same.
func combined(marks []mark) float64 {
	owner, slowest := 1.0, -1.0
	for _, m := range marks {
		if m.process {
			slowest = max(slowest, m.factor)
		} else {
			owner = m.factor
		}
	}
	if slowest < 0 {
		return owner
	}
	return owner * slowest
}

func (w warp) gainedBy(at int64) float64 {
	next := sort.Search(len(w), func(i int) bool { return w[i].at > at })
	if next == 0 {
		return 0
	}
	last := w[next-1]
	return last.gained + (last.factor-1)*float64(at-last.at)
}

// pace turns a stretch of a step's own time into its new length.
type pace struct {
	factor float64
	warp   warp
}

func (p pace) of(from, to int64) int64 {
	length := float64(to-from) + p.warp.gainedBy(to) - p.warp.gainedBy(from)
	return int64(min(math.Round(length*p.factor), maxLength))
}

// maxLength keeps a prediction from overflowing. It is about nine years.
const maxLength = 1 << 58
