package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// Group is the nodes, by start, that are to run together.
type Group []int32

// Saving returns what starting the group together would save, were nothing else running.
func (g Group) Saving(nodes []tree.Node) time.Duration {
	var covered, longest time.Duration
	var lastEnd int64
	for _, i := range g {
		n := &nodes[i]
		covered += time.Duration(max(n.End-max(n.Start, lastEnd), 0))
		lastEnd, longest = max(lastEnd, n.End), max(longest, n.Length())
	}
	return covered - longest
}

// Names returns the distinct names in groups, in order of appearance.
func Names(t *timeline.Timeline, groups []Group) (labels []string) {
	seen := map[string]bool{}
	for _, group := range groups {
		for _, i := range group {
			if name := t.Nodes[i].Label(); !seen[name] {
				seen[name], labels = true, append(labels, name)
			}
		}
	}
	return labels
}

// scope is one loop: a turn, or the inside of a tool that holds a sub-agent.
type scope struct{ turn, within int32 }

// Candidates returns the tools that ran one after another between the same two
// model calls. They were asked for together, so none had another's result as an argument.
//
//	recorded     |model|--a--|-b-|---c---|model|
//	overlapped   |model|--a--| |model|
//	                   |-b-|
//	                   |---c---|
func Candidates(t *timeline.Timeline) (groups []Group) {
	EachCandidate(t, func(group Group) { groups = append(groups, slices.Clone(group)) })
	return groups
}

// EachCandidate calls visit with each of the [Candidates]. The group is valid only during the call.
func EachCandidate(t *timeline.Timeline, visit func(Group)) {
	since := map[scope]Group{} // an entry exists once the scope has had a model call
	waits := realWaits(t.Nodes)
	seen := make([]int32, len(t.Turns))
	for _, c := range t.Calls {
		key := scope{c.Turn, c.Within}
		tools, asked := since[key]
		switch {
		case c.Has(span.Embeds):
		case c.Stage == work.Wire:
			if len(tools) > 1 && ranInSeries(t.Nodes, tools) && !hadToWait(t.Nodes, tools, waits[c.Turn]) {
				visit(tools)
			}
			since[key] = tools[:0]
		case asked && c.Kind == work.ToolCall && c.Stage != work.Wait:
			since[key] = append(tools, c.Index)
		}
		if seen[c.Turn]++; seen[c.Turn] == t.Turns[c.Turn].Calls { // The turn is over.
			delete(since, scope{c.Turn, tree.None})
		}
	}
}

// leastWait is the shortest wait in which a person can have answered.
const leastWait = 100 * time.Millisecond

// realWaits returns, for each turn, when it began to wait on a person. Some agents
// mark every tool with a wait, which is over at once if nobody is asked.
func realWaits(nodes []tree.Node) map[int32][]int64 {
	waits := map[int32][]int64{}
	for i := range nodes {
		if n := &nodes[i]; n.Stage == work.Wait && n.Length() > leastWait {
			waits[n.Turn] = append(waits[n.Turn], n.Start)
		}
	}
	for _, starts := range waits {
		slices.Sort(starts)
	}
	return waits
}

// hadToWait reports whether a person's answer or a retry put the tools in order.
func hadToWait(nodes []tree.Node, tools Group, waits []int64) bool {
	if anyIn(waits, nodes[tools[0]].Start-1, nodes[tools[len(tools)-1]].End-1) {
		return true
	}
	failed := map[string]bool{}
	for _, i := range tools {
		if failed[nodes[i].Name] {
			return true
		}
		failed[nodes[i].Name] = nodes[i].Has(span.Failed)
	}
	return false
}

// ranInSeries reports whether any of the nodes started after another had ended.
func ranInSeries(nodes []tree.Node, group Group) bool {
	firstEnd := nodes[group[0]].End
	for _, i := range group[1:] {
		if nodes[i].Start+nodes[i].Slop() >= firstEnd {
			return true
		}
		firstEnd = min(firstEnd, nodes[i].End)
	}
	return false
}

// Named returns the calls and stages with the given names, a group for each round of the loop.
func Named(t *timeline.Timeline, labels []string) ([]Group, error) {
	var steps []int32 // the outermost with such a name, and the wire calls between them
	named := func(i int32) bool { return slices.Contains(labels, t.Nodes[i].Label()) }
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
				name, cmp.Or(words.List(Names(t, []Group{calls}), 10), "no calls"))
		}
	}
	for _, acrossCalls := range []bool{false, true} {
		if groups := rounds(t.Nodes, steps, named, acrossCalls); len(groups) > 0 {
			return groups, nil
		}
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
