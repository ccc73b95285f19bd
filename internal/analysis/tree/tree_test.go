package tree_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestALoopOfParentsIsCutAtItsEarliestSpan(t *testing.T) {
	s := &testkit.Sketch{}
	first := s.Trace().Child("first", 0, 10)
	first.Parent = first.Child("second", 1, 9).Child("third", 2, 8).ID
	nodes := tree.Arrange(s.Spans)
	testkit.Equal(t, nodes[0].Name, "first")
	testkit.Equal(t, []int32{nodes[0].Up, nodes[0].Last, nodes[2].Up}, []int32{tree.None, 2, 1})
}

func TestWithinPassesOverACallThatWasDemoted(t *testing.T) {
	s := &testkit.Sketch{}
	s.Trace().Tool("outer", 0, 9).Tool("inner", 1, 8).Child("step", 2, 7).Model("m", 3, 6)
	nodes := tree.Arrange(s.Spans)
	testkit.Equal(t, tree.Within(nodes, &nodes[3]), 1)
	nodes[1].Demote()
	testkit.Equal(t, tree.Within(nodes, &nodes[3]), 0)
	nodes[0].Demote()
	testkit.Equal(t, tree.Within(nodes, &nodes[3]), tree.None)
}

func TestChangingANodeLeavesItsRecord(t *testing.T) {
	record := (&testkit.Sketch{}).Trace().Model("m", 0, 9).Span
	before := *record
	n := tree.NewNode(record)
	n.End--
	n.Demote()
	testkit.Equal(t, *n.Record(), before)
	n.EditDetail().Model = "other"
	testkit.Equal(t, *record, before)
	testkit.Equal(t, record.Facts().Model, "m")
}
