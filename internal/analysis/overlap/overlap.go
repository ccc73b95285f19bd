package overlap

import (
	"slices"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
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

// Candidates returns the tools that one reply asked for, that only read, and that yet ran one after another.
//
//	recorded     |model|--a--|-b-|---c---|model|
//	overlapped   |model|--a--| |model|
//	                   |-b-|
//	                   |---c---|
func Candidates(t *timeline.Timeline) []Group { return InSeries(t, work.Reads) }

// InSeries returns the stretches of each reply's tools that ran in turn although each has one of some
// effects. Any other tool between them keeps those before it apart from those after it.
func InSeries(t *timeline.Timeline, effects ...work.Effect) (groups []Group) {
	waits := realWaits(t.Nodes)
	for r := range rounds(t) {
		for rest := r.tools; len(rest) > 1; {
			length := slices.IndexFunc(rest, func(i int32) bool { return !slices.Contains(effects, EffectOf(&t.Nodes[i])) })
			if length < 0 {
				length = len(rest)
			}
			group := rest[:length]
			if length > 1 && ranInSeries(t.Nodes, group) && !hadToWait(t.Nodes, group, waits[r.asker.Turn]) {
				groups = append(groups, group)
			}
			rest = rest[min(length+1, len(rest)):]
		}
	}
	return groups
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
	if at, _ := slices.BinarySearch(waits, nodes[tools[0]].Start); at < len(waits) &&
		waits[at] < nodes[tools[len(tools)-1]].End {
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
		if nodes[i].Start+nodes[i].Slop() >= firstEnd && !nodes[i].Together {
			return true
		}
		firstEnd = min(firstEnd, nodes[i].End)
	}
	return false
}
