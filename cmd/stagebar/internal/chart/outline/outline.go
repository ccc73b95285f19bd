package outline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/interval"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
)

// Kind says what a row stands for. The rows of each kind are numbered from 1 in their turn.
type Kind string

// The kinds of row. A call has the name of its [work.Kind], such as "model".
const (
	Process  Kind = "process"
	SubAgent Kind = "sub-agent"
	Approval Kind = "approval"
	Hook     Kind = "hook"
	Wait     Kind = "wait"    // for a person or for background work, or while stopped
	Step     Kind = "step"    // any other span in a stage, such as a walk
	Backoff  Kind = "backoff" // the sleep after a failed attempt
	Gap      Kind = "gap"     // time in which nothing else is open
)

// Row is one line of a timeline.
type Row struct {
	interval.Interval
	Kind   Kind
	Number int32
	Name   string
	Depth  int
	// Stage and Owner are those that its time goes to. A process and a sub-agent have none.
	Stage work.Stage
	Owner string
	// Held is how long the turn waited for it; see critical.go.
	Held int64

	Node     *tree.Node         // nil for a sub-agent, a backoff and a gap
	Call     int32              // its place in the run's calls, or [tree.None]
	SubAgent *analysis.SubAgent // of that group

	parent      *Row
	children    []*Row
	group       *Row // the innermost sub-agent above it
	place, last int  // in the outline: its own, and that of the last row under it
}

// Run has what is needed to outline any turn of a run.
type Run struct {
	*analysis.Run
	owners  []string // by node
	callOf  []int32  // by node
	numbers []int32  // by call
	isSub   []bool   // by node
	parents []int32  // by node: the nearest above it that has a row, or the host of a process
	// The nodes with a row, and the sub-agents. These are by turn plus 1, so that what lies in no turn comes first.
	nodes     [][]int32
	subAgents [][]*analysis.SubAgent
	ends      [][]*Row // the start-up and the shutdown
}

// New prepares a run.
func New(r *analysis.Run) *Run {
	o := &Run{
		Run: r, owners: make([]string, len(r.Nodes)), callOf: slices.Repeat([]int32{tree.None}, len(r.Nodes)),
		numbers: r.CallNumbers(), isSub: make([]bool, len(r.Nodes)),
		parents: make([]int32, len(r.Nodes)), nodes: make([][]int32, len(r.Turns)+1),
		subAgents: make([][]*analysis.SubAgent, len(r.Turns)+1), ends: make([][]*Row, len(r.Turns)+1),
	}
	for node, name := range r.OwnerNames() {
		o.owners[node] = name
	}
	for i, c := range r.Calls {
		o.callOf[c.Index] = int32(i)
	}
	for i := range r.Nodes {
		o.parents[i] = r.Nodes[i].Up
		if up := r.Nodes[i].Up; up != tree.None && !hasRow(&r.Nodes[up]) {
			o.parents[i] = o.parents[up]
		}
	}
	hosts := hostsOf(r.Nodes)
	for i := range r.Nodes {
		n := &r.Nodes[i]
		if !hasRow(n) {
			continue
		}
		turn := n.Turn
		if n.Has(span.Process) {
			turn = o.placeProcess(int32(i), hosts)
		}
		o.nodes[turn+1] = append(o.nodes[turn+1], int32(i))
	}
	for _, sub := range r.SubAgents() {
		o.subAgents[sub.Turn+1] = append(o.subAgents[sub.Turn+1], sub)
		for _, node := range sub.Nodes {
			o.isSub[node] = true
		}
	}
	o.findEnds()
	return o
}

func hasRow(n *tree.Node) bool {
	return n.Kind != work.NoCall || n.Stage != work.NoStage || n.Has(span.Process)
}

// turnAt returns the last turn to begin by a moment, if it is still under way then.
func (o *Run) turnAt(moment int64) int32 {
	after, _ := slices.BinarySearchFunc(o.Turns, moment+1, func(t timeline.Turn, at int64) int {
		return cmp.Compare(t.Start, at)
	})
	if after > 0 && moment < o.Turns[after-1].End {
		return int32(after - 1)
	}
	return tree.None
}

// Turn returns a turn's rows by start, each followed by those that lie under it.
// For [tree.None] it returns what lies in no turn.
func (o *Run) Turn(turn int32) []*Row {
	var all []*Row
	byNode := make(map[int32]*Row, len(o.nodes[turn+1]))
	for _, node := range o.nodes[turn+1] {
		byNode[node] = o.rowOf(node)
		all = append(all, byNode[node])
	}
	for _, node := range o.nodes[turn+1] {
		byNode[node].parent = byNode[o.parents[node]]
	}
	for _, sub := range o.subAgents[turn+1] {
		all = append(all, group(sub, byNode))
	}
	for _, node := range o.nodes[turn+1] {
		if woke, slept := o.Backoff(node); slept {
			attempt := byNode[node]
			all = append(all, &Row{
				Interval: interval.Interval{Start: attempt.End, End: woke}, Kind: Backoff, Name: "before the next attempt",
				Stage: work.Wire, Owner: attempt.Owner, Call: tree.None, parent: attempt.parent,
			})
		}
	}
	for _, end := range o.ends[turn+1] {
		all = append(all, new(*end))
	}
	if turn != tree.None {
		all = append(all, gapsAmong(all, &o.Turns[turn])...)
	}
	rows := arrange(all)
	if turn != tree.None {
		markHeld(rows)
	}
	return rows
}

// IsSubAgents reports whether a sub-agent made a call.
func (o *Run) IsSubAgents(c timeline.Call) bool { return o.isSub[c.Index] }

// CallID returns the kind and the number of one of the run's calls, as in "model-3".
func (o *Run) CallID(call int32) string {
	return fmt.Sprintf("%s-%d", o.Calls[call].Kind, o.numbers[call])
}

func (o *Run) rowOf(node int32) *Row {
	n := &o.Nodes[node]
	row := &Row{
		Interval: n.Interval(), Kind: Step, Name: n.Label(), Stage: n.Stage, Owner: o.owners[node],
		Node: n, Call: o.callOf[node],
	}
	switch {
	case n.Kind != work.NoCall:
		row.Kind, row.Name, row.Number = Kind(n.Kind.String()), analysis.CallName(n), o.numbers[row.Call]
	case n.Name == work.OwnerApproval:
		row.Kind = Approval
	case n.Name == work.OwnerHooks:
		row.Kind = Hook
	case n.Has(span.Process):
		row.Kind = Process
	case n.Stage == work.Wait, n.Stage == work.Idle, n.Name == work.OwnerBackground:
		row.Kind = Wait
	}
	return row
}

// group puts a sub-agent's calls under a row of its own, which takes the place of the first.
func group(sub *analysis.SubAgent, byNode map[int32]*Row) *Row {
	row := &Row{
		Interval: sub.Interval, Kind: SubAgent, Name: cmp.Or(sub.Type, "(unnamed)"), Call: tree.None, SubAgent: sub,
	}
	if first := byNode[sub.Nodes[0]]; first != nil {
		row.parent = first.parent
	}
	for _, node := range sub.Nodes {
		if member := byNode[node]; member != nil && (member.parent == row.parent || member.parent == nil) {
			member.parent = row
		}
	}
	return row
}

// arrange numbers the rows that are no calls, and puts each row under its parent.
func arrange(all []*Row) []*Row {
	slices.SortStableFunc(all, func(a, b *Row) int { return cmp.Compare(a.Start, b.Start) })
	var top Row
	counts := map[Kind]int32{}
	for _, row := range all {
		if row.Call == tree.None {
			counts[row.Kind]++
			row.Number = counts[row.Kind]
		}
		parent := cmp.Or(row.parent, &top)
		parent.children = append(parent.children, row)
	}
	// This keeps a stack of its own, since calls can nest as deep as the run is long.
	top.Depth = -1
	rows := make([]*Row, 0, len(all)+1)
	for stack := []*Row{&top}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack, rows = stack[:len(stack)-1], append(rows, next)
		for _, child := range slices.Backward(next.children) {
			child.Depth, stack = next.Depth+1, append(stack, child)
		}
	}
	return rows[1:]
}

// Rank returns the row's claim to an instant, as [timeline.Rank] does, and whether it has any.
func (row *Row) Rank() (rank int, owns bool) {
	switch {
	case row.Kind == Backoff:
		return 0, true
	case row.Node == nil, row.Stage == work.NoStage, !row.Node.TakesTime():
		return 0, false
	}
	return timeline.Rank(row.Node), true
}

// Length returns the row's own time, without any that was a person's.
func (row *Row) Length() int64 {
	switch {
	case row.Node != nil:
		return int64(row.Node.Length())
	case row.SubAgent != nil:
		return int64(row.SubAgent.Time)
	}
	return row.Interval.Length()
}

// Command returns what the row ran or waited for, if that is known.
func (row *Row) Command() string {
	if row.Node == nil || row.Kind == Process {
		return ""
	}
	return row.Node.Facts().Command
}
