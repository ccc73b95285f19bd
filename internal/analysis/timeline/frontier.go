package timeline

import (
	"math/bits"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis/tree"
)

// frontier tracks which open nodes have no open node below them. In preorder
// that depends only on the next open node, so opening or closing one changes
// at most itself and the open node before it, however deep the tree is.
type frontier struct {
	nodes  []tree.Node
	open   indexSet
	change func(node int32, delta int) // +1 as a node joins the frontier, -1 as it leaves
}

func newFrontier(nodes []tree.Node, change func(node int32, delta int)) *frontier {
	return &frontier{nodes, newIndexSet(len(nodes)), change}
}

// move opens a node (delta +1) or closes it (delta -1).
func (f *frontier) move(node int32, delta int) {
	before, after := f.open.before(node), f.open.after(node)
	if !f.holds(node, after) {
		f.change(node, delta)
	}
	if f.holds(before, node) && !f.holds(before, after) {
		f.change(before, -delta)
	}
	f.open.toggle(node)
}

func (f *frontier) holds(outer, inner int32) bool {
	return outer != tree.None && inner != tree.None && inner <= f.nodes[outer].Last
}

// indexSet is an ordered set of small integers: a bitmap, under bitmaps that
// say which of its words are not zero.
type indexSet [][]uint64

func newIndexSet(size int) (set indexSet) {
	for {
		size = size/64 + 1
		set = append(set, make([]uint64, size))
		if size == 1 {
			return set
		}
	}
}

func (set indexSet) toggle(i int32) {
	for _, level := range set {
		was := level[i/64]
		level[i/64] ^= 1 << (i % 64)
		if was != 0 && level[i/64] != 0 {
			return
		}
		i /= 64
	}
}

// before returns the greatest member below i, or None.
func (set indexSet) before(i int32) int32 {
	return set.nearest(i,
		func(word uint64, bit int32) uint64 { return word & (1<<bit - 1) },
		func(word uint64) int { return bits.Len64(word) - 1 })
}

// after returns the least member above i, or None.
func (set indexSet) after(i int32) int32 {
	return set.nearest(i,
		func(word uint64, bit int32) uint64 { return word &^ (2<<bit - 1) },
		bits.TrailingZeros64)
}

func (set indexSet) nearest(i int32, beyond func(uint64, int32) uint64, pick func(uint64) int) int32 {
	for depth, level := range set {
		if word := beyond(level[i/64], i%64); word != 0 {
			i = i&^63 + int32(pick(word))
			for _, below := range slices.Backward(set[:depth]) {
				i = i*64 + int32(pick(below[i]))
			}
			return i
		}
		i /= 64
	}
	return tree.None
}
