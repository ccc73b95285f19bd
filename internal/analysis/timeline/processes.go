package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Process adds up the runs of one program that the command started.
type Process struct {
	Name string
	Runs int
	// Length is the sum of the runs' own lengths. Time is the part of the run beside
	// which the process is noted: none of the wire, and a share where several ran at once.
	Length, Time time.Duration
	InStartUp    time.Duration // the part of Time before the first model call
	CPU          maybe.Int     // nanoseconds
	Sampled      bool          // some runs were so short that others may have been missed
	Hook         bool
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
	places := map[string]int{}
	for _, start := range starts {
		n := &t.Nodes[start.Index]
		switch {
		case n.Has(span.Process):
			if _, listed := places[n.Name]; !listed {
				places[n.Name], t.Processes = len(t.Processes), append(t.Processes, Process{Name: n.Name})
			}
			p := &t.Processes[places[n.Name]]
			p.Runs, p.Length, p.CPU = p.Runs+1, p.Length+n.Length(), p.CPU.Plus(n.Facts().CPU)
			p.Sampled, p.Hook = p.Sampled || n.Has(span.Sampled), p.Hook || n.Has(span.Hook)
		case n.Has(span.Terminal):
			t.Interactive = true
		case n.Has(span.Folder):
			t.LargeFolders = append(t.LargeFolders, Folder{n.Name, n.Facts().Files.N()})
		case n.Has(span.Helper):
			t.Helpers = append(t.Helpers, Helper{n.Name, n.Start, n.End, n.Facts().CPU, n.Start < firstCall})
		}
	}
	slices.SortStableFunc(t.LargeFolders, func(a, b Folder) int { return cmp.Compare(b.Files, a.Files) })
}

// addProcessShares gives each process the time beside which it is noted, and ranks them by it.
func (t *Timeline) addProcessShares(owners []Owner) {
	byName := map[string]*Process{}
	for i := range t.Processes {
		byName[t.Processes[i].Name] = &t.Processes[i]
	}
	for _, owner := range owners {
		for _, share := range owner.Processes {
			byName[share.Name].Time += share.Time
			if owner.Name == work.OwnerStartUp {
				byName[share.Name].InStartUp += share.Time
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
