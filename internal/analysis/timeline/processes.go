package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/rank"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Process adds up the runs of one program that the agent waited for: those that were watched,
// and else those that its calls name.
type Process struct {
	Name string
	Runs int
	// Length is the sum of the runs' own lengths. Time is the part of the run beside
	// which the process is noted: none of the wire, and a share where several ran at once.
	Length, Time time.Duration
	InStartUp    time.Duration // the part of Time before the first model call
	// Doubtful is the part of Time that may have been a person's, and Polled that of the calls that only waited for it.
	Doubtful, Polled time.Duration
	Typical          maybe.Int // the median length of a run, in nanoseconds
	CPU              maybe.Int // nanoseconds
	Sampled          bool      // some runs were so short that others may have been missed
	Hook             bool
}

// Helper is a program that outlived the work that began it, as an MCP server does.
// The time in which it computed is that of a Process of the same name.
type Helper struct {
	Name       string
	Start, End int64
	CPU        maybe.Int // nanoseconds
	InStartUp  bool      // it began before the first model call
}

// Folder is a large folder of the working tree that is not ignored.
type Folder struct {
	Name  string
	Files int64
}

// listObservations gathers what stagebar run saw from outside its command.
func (t *Timeline) listObservations(starts []tree.Start) {
	firstCall := t.modelCallBounds().Start
	places, lengths := map[string]int{}, map[string][]time.Duration{}
	for _, start := range starts {
		n := &t.Nodes[start.Index]
		switch name := processOf(n); {
		case name != "":
			if _, listed := places[name]; !listed {
				places[name], t.Processes = len(t.Processes), append(t.Processes, Process{Name: name})
			}
			if !n.Has(span.Polls) { // A wait for a run is no further one.
				t.Processes[places[name]].add(n)
				lengths[name] = append(lengths[name], n.Length())
			}
		case n.Has(span.Terminal):
			t.Interactive = true
		case n.Has(span.Folder):
			t.LargeFolders = append(t.LargeFolders, Folder{n.Name, n.Facts().Files.N()})
		case n.Has(span.Helper):
			t.Helpers = append(t.Helpers, Helper{n.Name, n.Start, n.End, n.Facts().CPU, n.Start < firstCall})
		}
	}
	for name, all := range lengths {
		slices.Sort(all)
		t.Processes[places[name]].Typical = maybe.Of(rank.Percentile(all, 50))
	}
	slices.SortStableFunc(t.LargeFolders, func(a, b Folder) int { return cmp.Compare(b.Files, a.Files) })
}

// processOf returns the program that a node is a run of, or waits for. It is empty for any other.
func processOf(n *tree.Node) string {
	switch {
	case n.Has(span.Process) && !n.Has(span.Unawaited):
		return n.Name
	case n.Stage == work.Wait, n.Stage == work.NoStage, !n.TakesTime():
		return ""
	}
	return CommandOf(n)
}

func (p *Process) add(run *tree.Node) {
	p.Runs, p.Length, p.CPU = p.Runs+1, p.Length+run.Length(), p.CPU.Plus(run.Facts().CPU)
	p.Sampled, p.Hook = p.Sampled || run.Has(span.Sampled), p.Hook || run.Stage == work.Other
}

// addProcessShares gives each process the time beside which it is noted, and ranks them by it.
func (t *Timeline) addProcessShares(owners []Owner) {
	byName := map[string]*Process{}
	for i := range t.Processes {
		byName[t.Processes[i].Name] = &t.Processes[i]
	}
	for _, owner := range owners {
		if owner.Stage == work.Wait {
			continue
		}
		for _, share := range owner.Processes {
			p := byName[share.Name]
			p.Time, p.Doubtful, p.Polled = p.Time+share.Time, p.Doubtful+share.Doubtful, p.Polled+share.Polled
			if owner.Name == work.OwnerStartUp {
				p.InStartUp += share.Time
			}
		}
	}
	slices.SortStableFunc(t.Processes, func(a, b Process) int { return cmp.Compare(b.Time, a.Time) })
}

// modelCallBounds returns when the first model call began and the last one ended.
// It is zero in a run that has none.
func (t *Timeline) modelCallBounds() (bounds interval.Interval) {
	for _, c := range t.Calls {
		if c.Kind == work.ModelCall {
			bounds = interval.Interval{Start: cmp.Or(bounds.Start, c.Start), End: max(bounds.End, c.End)}
		}
	}
	return bounds
}
