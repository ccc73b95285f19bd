package timeline

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Owner is a model, a tool or a span that owns some of a stage's time.
type Owner struct {
	Stage work.Stage
	Name  string
	Kind  work.Kind     // of its calls; NoCall for a local stage, and in "other"
	Time  time.Duration // whole microseconds, so that a stage's owners add up to it
	// Count is the number of its calls or spans. It is 0 for time that no span has.
	Count int
	// P50 and P95 are of the whole lengths of those that finished, in nanoseconds.
	// Tools that were asked for together give none.
	P50, P95 maybe.Int
	Inferred bool // some of its time is an upper bound
	// Doubtful is the part of Time in calls that may have waited for a person.
	Doubtful time.Duration
	// Processes are the parts of Time that went on a process or a command, the largest first.
	// Those of an approval are what it was for.
	Processes []Share
}

// Share is a process's part of an owner's time.
type Share struct {
	Name string
	Time time.Duration
	// Runs, Doubtful and Polled count only what is known by a call's command, and not by a watched process.
	Runs             int
	Doubtful, Polled time.Duration
}

// OwnerNames yields each node that has a stage, with the owner of its time.
func (t *Timeline) OwnerNames() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		together := t.namesTogether()
		for i := range t.Nodes {
			n := &t.Nodes[i]
			if n.Stage == work.NoStage {
				continue
			}
			for t.isToolsRequest(n) {
				n = tree.CallAbove(t.Nodes, n)
			}
			name := n.Label()
			switch {
			case n.Has(span.Compaction):
				name = work.OwnerCompaction
			case n.Stage == work.Wire:
				name = n.Callee()
			case n.Together:
				name = together[n.Facts().Links]
			}
			if !yield(i, name) {
				return
			}
		}
	}
}

// CommandOf returns the command that has all of a node's time. It is empty if there is none,
// or if watched processes tell that time apart.
func CommandOf(n *tree.Node) string {
	if n.Has(span.Watched) {
		return ""
	}
	return n.Facts().Command
}

// isToolsRequest reports whether a node is a plain request whose time is that of the tool around it.
func (t *Timeline) isToolsRequest(n *tree.Node) bool {
	if n.Kind != work.HTTPCall || n.Stage == work.Wire {
		return false
	}
	outer := tree.CallAbove(t.Nodes, n)
	return outer != nil && outer.Stage == n.Stage
}

// namesTogether names each set of tools that were asked for together, such as "Bash + Read".
func (t *Timeline) namesTogether() map[span.Links]string {
	tools := map[span.Links][]string{}
	for _, c := range t.Calls {
		if c.Together {
			tools[c.Facts().Links] = append(tools[c.Facts().Links], c.Name)
		}
	}
	joined := make(map[span.Links]string, len(tools))
	for links, list := range tools {
		slices.Sort(list)
		joined[links] = strings.Join(slices.Compact(list), " + ")
	}
	return joined
}
