package analysis

import (
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/analysis/tree"
)

// NestedCall is a call in an outline.
type NestedCall struct {
	timeline.Call
	Place int // in the list that the outline was made from
	Depth int
}

// Outline orders calls, which are by start, so that each stands under the call
// that it ran in. One whose parent is not among them stands at the top level.
func Outline(calls []timeline.Call) []NestedCall {
	listed := make(map[int32]bool, len(calls))
	for _, c := range calls {
		listed[c.Index] = true
	}
	children := map[int32][]int{} // by the parent's node, the latest first
	for place, c := range slices.Backward(calls) {
		parent := c.Within
		if !listed[parent] {
			parent = tree.None
		}
		children[parent] = append(children[parent], place)
	}

	// This keeps a stack of its own, since calls can nest as deep as the run is long.
	var stack []NestedCall
	push := func(parent int32, depth int) {
		for _, place := range children[parent] {
			stack = append(stack, NestedCall{calls[place], place, depth})
		}
	}
	outline := make([]NestedCall, 0, len(calls))
	for push(tree.None, 0); len(stack) > 0; {
		next := stack[len(stack)-1]
		stack, outline = stack[:len(stack)-1], append(outline, next)
		push(next.Index, next.Depth+1)
	}
	return outline
}
