package tree_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/tree"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestALoopOfParentsIsCutAtItsEarliestSpan(t *testing.T) {
	s := &testkit.Sketch{}
	first := s.Trace().Child("first", 0, 10)
	first.Parent = first.Child("second", 1, 9).Child("third", 2, 8).ID
	nodes := tree.Arrange(s.Spans)
	testkit.Equal(t, nodes[0].Name, "first")
	testkit.Equal(t, []int32{nodes[0].Up, nodes[0].Last, nodes[2].Up}, []int32{span.None, 2, 1})
}
