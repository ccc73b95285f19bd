package span

import (
	"cmp"
	"slices"
)

// SplitPasses groups the spans of repeated work by pass, in order. It returns
// nil unless every span belongs to a pass.
//
// A span belongs to the pass of its trace, or else to the last pass that began
// before it: a child process need not continue the trace that it is given. A
// pass that was interrupted is kept apart, if any other ran to its end.
func SplitPasses(spans []*Span) (whole, interrupted [][]*Span) {
	var roots []*Span
	for _, s := range spans {
		if s.Pass > 0 {
			roots = append(roots, s)
		}
	}
	if len(roots) == 0 {
		return nil, nil
	}
	roots = Distinct(roots)
	slices.SortStableFunc(roots, func(a, b *Span) int { return cmp.Compare(a.Start, b.Start) })
	byTrace := map[TraceID]int{}
	for i, root := range roots {
		if _, shared := byTrace[root.Trace]; shared {
			i = None
		}
		byTrace[root.Trace] = i
	}

	passes := make([][]*Span, len(roots))
	for _, s := range spans {
		pass, ok := byTrace[s.Trace]
		if !ok || pass == None {
			after, _ := slices.BinarySearchFunc(roots, s.Start+s.Slop()+1,
				func(root *Span, at int64) int { return cmp.Compare(root.Start, at) })
			pass = after - 1
		}
		if pass == None {
			return nil, nil
		}
		passes[pass] = append(passes[pass], s)
	}

	for i, root := range roots {
		if root.Has(Unfinished) {
			interrupted = append(interrupted, passes[i])
		} else {
			whole = append(whole, passes[i])
		}
	}
	if len(whole) == 0 {
		return passes, nil
	}
	return whole, interrupted
}
