package whatif

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/overlap"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Group is the nodes, by start, that are to run together.
type Group = overlap.Group

// startTogether moves the arc into the start of each of a group's steps but the first. Those after
// them still wait for all that they did. Steps that each have a span around them move with it.
func (g *graph) startTogether(group Group, arcs []arc) {
	low, high := slices.Min(group), slices.Max(group)
	var moved []int32
	seen := map[int32]bool{}
	for _, i := range group {
		for ; !seen[i]; i = g.nodes[i].Up {
			if seen[i] = true; g.steps[i].works {
				moved = append(moved, i)
			}
			if up := g.nodes[i].Up; up == tree.None || up <= low && high <= g.nodes[up].Last {
				break
			}
		}
	}
	slices.SortFunc(moved, g.byStart)
	firsts := map[int32]int32{} // by parent
	for _, i := range moved {
		if first, ok := firsts[g.steps[i].parent]; ok {
			arcs[g.marks[i].gap] = arc{from: g.marks[first].start, to: g.marks[i].start}
		} else {
			firsts[g.steps[i].parent] = i
		}
	}
}

// Named returns the calls and stages with the given names, a group for each round of the loop.
func Named(t *timeline.Timeline, labels []string) ([]Group, error) {
	var steps []int32 // the outermost with such a name, and the wire calls between them
	named := func(i int32) bool { return t.Nodes[i].TakesTime() && slices.Contains(labels, t.Nodes[i].Label()) }
	for i := int32(0); int(i) < len(t.Nodes); i++ {
		if n := &t.Nodes[i]; named(i) {
			steps, i = append(steps, i), n.Last
		} else if n.Stage == work.Wire {
			steps = append(steps, i)
		}
	}
	slices.SortStableFunc(steps, func(a, b int32) int { return cmp.Compare(t.Nodes[a].Start, t.Nodes[b].Start) })
	for _, name := range labels {
		if !slices.ContainsFunc(t.Nodes, func(n tree.Node) bool { return n.Label() == name }) {
			var calls Group
			for _, c := range t.Calls {
				calls = append(calls, c.Index)
			}
			return nil, fmt.Errorf("no call is named %q; the run has %s",
				name, cmp.Or(words.List(overlap.Names(t, []Group{calls}), 10), "no calls"))
		}
	}
	for _, acrossCalls := range []bool{false, true} {
		if groups := rounds(t.Nodes, steps, named, acrossCalls); len(groups) > 0 {
			return groups, nil
		}
	}
	if slices.ContainsFunc(t.Calls, func(c timeline.Call) bool {
		return c.Together &&
			slices.Contains(labels, c.Label())
	}) {
		return nil, fmt.Errorf("nothing timed %s one by one, so the run cannot tell whether they overlap already",
			words.List(labels, 10))
	}
	return nil, fmt.Errorf("no turn has two of %s side by side, so there is nothing to overlap", words.List(labels, 10))
}

// rounds cuts the named steps into groups at each other wire call. With
// acrossCalls it cuts only where a name comes again.
//
//	steps          a b model a b       a model b model a model b
//	groups         a b,      a b       none
//	acrossCalls                        a       b,      a       b
func rounds(nodes []tree.Node, steps []int32, named func(int32) bool, acrossCalls bool) (groups []Group) {
	type scope struct{ turn, within int32 }
	open := map[scope]int{}
	for _, i := range steps {
		key := scope{nodes[i].Turn, tree.Within(nodes, &nodes[i])}
		at, ok := open[key]
		if !named(i) {
			if !acrossCalls {
				delete(open, key)
			}
			continue
		}
		sameName := func(j int32) bool { return nodes[j].Label() == nodes[i].Label() }
		if !ok || acrossCalls && slices.ContainsFunc(groups[at], sameName) {
			at, groups = len(groups), append(groups, nil)
			open[key] = at
		}
		groups[at] = append(groups[at], i)
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return len(g) < 2 })
}
