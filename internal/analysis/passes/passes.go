// Package passes splits the spans of work that was repeated, as by stagebar run --runs,
// into one slice for each time that it was done.
package passes

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/tolerance"
)

// Passes are the spans of repeated work, a slice for each time that it was done.
type Passes struct {
	Whole       [][]*span.Span // in order
	Interrupted [][]*span.Span // kept apart, if any other pass ran to its end
	// Backdated counts the spans that began before their pass, and were cut to its
	// start. Stray counts those that ended before the first, and were left out.
	Backdated, Stray int
}

// SplitRuns groups spans by pass. Work that was done once is one pass, with every span.
//
// A span belongs to the pass of its trace, or else to the last that began before
// the span ended: a child process need not continue the trace that it is given.
//
// The spans may be of several runs, each of which begins with its first pass.
func SplitRuns(spans []*span.Span) (runs []Passes) {
	roots := passRoots(spans)
	if len(roots) < 2 {
		return []Passes{{Whole: [][]*span.Span{spans}}}
	}
	var passes Passes
	byTrace := map[span.TraceID]int{}
	for i, root := range roots {
		_, shared := byTrace[root.Trace]
		byTrace[root.Trace] = i
		if shared { // Every pass continues a trace from outside, so that tells nothing.
			byTrace[root.Trace] = tree.None
		}
	}

	members := make([][]*span.Span, len(roots))
	for _, s := range spans {
		pass, known := byTrace[s.Trace]
		if !known || pass == tree.None {
			pass = passAt(roots, s)
		}
		if pass == tree.None {
			passes.Stray++
			continue
		}
		if start := roots[pass].Start; s.Start < start-tolerance.Backdating {
			passes.Backdated++
			s = new(*s)
			s.Start, s.End = start, max(s.End, start)
		}
		members[pass] = append(members[pass], s)
	}

	runs = []Passes{passes}
	for i, root := range roots {
		if i > 0 && root.Has(span.FirstPass) {
			runs = append(runs, Passes{})
		}
		if run := &runs[len(runs)-1]; root.Has(span.Unfinished) {
			run.Interrupted = append(run.Interrupted, members[i])
		} else {
			run.Whole = append(run.Whole, members[i])
		}
	}
	for i := range runs {
		if run := &runs[i]; len(run.Whole) == 0 {
			run.Whole, run.Interrupted = run.Interrupted, nil
		}
	}
	return runs
}

func passRoots(spans []*span.Span) (roots []*span.Span) {
	for _, s := range spans {
		if s.Has(span.Pass) {
			roots = append(roots, s)
		}
	}
	roots = span.Distinct(roots)
	slices.SortStableFunc(roots, func(a, b *span.Span) int { return cmp.Compare(a.Start, b.Start) })
	return roots
}

// passAt returns the pass in which a span ran, or tree.None if it was before them all.
func passAt(roots []*span.Span, s *span.Span) int {
	lastBegunBy := func(at int64) int {
		return sort.Search(len(roots), func(i int) bool { return roots[i].Start > at }) - 1
	}
	began := lastBegunBy(s.Start + s.Slop())
	// What we timed ourselves is never backdated, though it may outlive its pass.
	if s.Has(span.Pass | span.Measured | span.Observation) {
		return began
	}
	return max(began, lastBegunBy(s.Closes()-1))
}
