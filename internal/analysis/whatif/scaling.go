package whatif

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/command"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// timeScale is how time passes where a process, or an owner of "other", is scaled. Those
// are no steps of the run: they lie within its tools, and in the gaps between its calls.
// So the factor belongs to a stretch of time, whichever step is open then.
//
//	tool          |--------------------|
//	git, halved        |--------|
//	factor          1  |  0.5   |  1          with a breakpoint at each bar
type timeScale []breakpoint

// breakpoint is where the factor changes.
type breakpoint struct {
	at     int64
	factor float64 // from here on
	gained float64 // the change in length up to here
}

// scaledInterval is the time of one process or owner, with its factor.
type scaledInterval struct {
	interval.Interval
	factor  float64
	process bool
}

func newTimeScale(t *timeline.Timeline, factors map[string]float64) timeScale {
	if len(factors) == 0 {
		return nil
	}
	var scaled []scaledInterval
	for _, n := range t.Nodes {
		if n.Has(span.Process) && !n.Has(span.Unawaited) && !isSleep(n.Name) {
			scaled = append(scaled, scaledInterval{n.Interval(), processFactor(factors, n.Name), true})
		}
	}
	for _, owner := range t.Owners {
		factor, ok := factors[owner.Name]
		if ok && owner.Stage == work.Other && !isProcess(t, owner.Name) {
			for _, held := range t.OtherTime(owner.Name) {
				scaled = append(scaled, scaledInterval{held, factor, false})
			}
		}
	}
	return breakpointsOf(scaled)
}

// processFactor lets a program's name stand for all its subcommands: git for git add.
func processFactor(factors map[string]float64, name string) float64 {
	if factor, ok := factors[name]; ok {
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
	if factor, ok := factors[key]; ok {
		return factor
	}
	return 1
}

func breakpointsOf(scaled []scaledInterval) (ts timeScale) {
	var times []int64
	for _, s := range scaled {
		times = append(times, s.Start, s.End)
	}
	slices.Sort(times)
	slices.SortFunc(scaled, func(a, b scaledInterval) int { return cmp.Compare(a.Start, b.Start) })
	var open []scaledInterval
	for _, at := range slices.Compact(times) {
		for len(scaled) > 0 && scaled[0].Start <= at {
			open, scaled = append(open, scaled[0]), scaled[1:]
		}
		open = slices.DeleteFunc(open, func(s scaledInterval) bool { return s.End <= at })
		ts = append(ts, breakpoint{at, combined(open), ts.gainedBy(at)})
	}
	return ts
}

// combined returns the factor where several intervals overlap. Of processes that run at
// once the slowest counts, since the agent waits for it all the same.
func combined(open []scaledInterval) float64 {
	owner, slowest := 1.0, -1.0
	for _, s := range open {
		if s.process {
			slowest = max(slowest, s.factor)
		} else {
			owner = s.factor
		}
	}
	if slowest < 0 {
		return owner
	}
	return owner * slowest
}

// gainedBy returns how much longer all the time up to at has become.
func (ts timeScale) gainedBy(at int64) float64 {
	next := sort.Search(len(ts), func(i int) bool { return ts[i].at > at })
	if next == 0 {
		return 0
	}
	last := ts[next-1]
	return last.gained + (last.factor-1)*float64(at-last.at)
}

// scaling turns a stretch of a step's own time into its new length.
type scaling struct {
	factor    float64
	timeScale timeScale
}

// of returns the new length of the stretch between two recorded times.
func (s scaling) of(from, to int64) int64 {
	if to <= from { // by less than a clock's rounding
		return to - from
	}
	length := float64(to-from) + s.timeScale.gainedBy(to) - s.timeScale.gainedBy(from)
	return int64(min(math.Round(length*s.factor), maxLength))
}

// scalings returns the scaling of each step's own time.
func (o *outline) scalings(t *timeline.Timeline, change Change) []scaling {
	ts, named := newTimeScale(t, change.Owners), namedFactors(t, change.Owners)
	scalings := make([]scaling, len(o.steps))
	scalings[o.whole()] = scaling{1, ts}
	for i := range o.nodes {
		n := &o.nodes[i]
		s := scalings[o.steps[i].parent] // A span in no stage is part of whatever holds it.
		if n.Stage != work.NoStage {
			s = scaling{factorOf(change.Scale, n.Stage) * factorOf(named, i), ts}
		}
		if n.Stage == work.Wire {
			s.timeScale = nil // No process holds up a reply.
		}
		if n.Has(span.HoldsBackoff) || n.Has(span.Polls) && isSleep(n.Facts().Command) {
			s.factor = 1 // It is a sleep, for something that the run does not show.
		}
		scalings[i] = s
	}
	return scalings
}

// namedFactors returns, by node, the factor on its owner or its command. A poll lasts as long as
// the work that it waits for, so only that work's name scales it.
func namedFactors(t *timeline.Timeline, factors map[string]float64) map[int]float64 {
	byNode, watched := map[int]float64{}, map[string]bool{} // The time scale has the processes that were watched.
	if len(factors) == 0 {
		return nil
	}
	for i := range t.Nodes {
		if n := &t.Nodes[i]; n.Has(span.Process) && !n.Has(span.Unawaited) {
			watched[n.Name] = true
		}
	}
	for i, owner := range t.OwnerNames() {
		n := &t.Nodes[i]
		if factor, scaled := factors[owner]; scaled && !n.Has(span.Polls) {
			byNode[i] = factor
		} else if name := timeline.CommandOf(n); name != "" && n.Stage != work.Wait && !watched[name] {
			byNode[i] = processFactor(factors, name)
		}
	}
	return byNode
}

func isSleep(name string) bool { return command.OfPrograms([]string{name}).Polls }
